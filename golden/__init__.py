"""Golden cases and the baselines of the built-in backends. Data only."""
