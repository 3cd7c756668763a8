"""`refops compare`: draw fresh cases, judge them, then shrink, explain and reproduce failures."""
