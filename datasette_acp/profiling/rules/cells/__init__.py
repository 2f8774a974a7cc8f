"""Rules that decide how the cells of a column are read as numbers."""
