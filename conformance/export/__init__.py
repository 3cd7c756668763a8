"""Golden cases as plain files, for runners that have no Python."""
