"""One handler for each URL under BASE."""
