"""From a SPEC to running workers. `adapters/` is what runs inside them."""
