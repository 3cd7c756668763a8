"""From a case to what is expected of it. docs/intervals.md derives the formulas."""
