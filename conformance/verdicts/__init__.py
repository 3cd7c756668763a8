"""From a backend's outcome to a confirmed verdict, and what that says about its kernel."""
