"""From column statistics to the role of each column and row."""
