"""From a SPEC to running workers. `adapters/` is what runs inside them."""

DEFAULT_TIMEOUT = 60.0  # seconds for one case
