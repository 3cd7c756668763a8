"""From a SPEC to running workers. `adapters/` is what runs inside them."""

DEFAULT_TIMEOUT = 60.0  # One case may take this many seconds.
