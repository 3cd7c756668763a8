"""What a case is, as plain data: its op, its tensor, the problem it spells, and filters."""
