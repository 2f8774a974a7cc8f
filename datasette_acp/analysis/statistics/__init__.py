"""Statistics that need a pass over the rows, returned as frozen values."""
