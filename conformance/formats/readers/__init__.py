"""From a user's whole model to the cases of its nodes."""
