"""Each system's rules for axes, shapes and validity, as functions to one canonical form."""
