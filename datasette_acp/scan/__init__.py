"""From a dataset to a ColumnStore: planning, block reading and worker processes."""
