"""Whether to pivot or transpose a table before its columns are profiled."""
