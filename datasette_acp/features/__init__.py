"""One encoder for each kind of column, and the Pipeline that composes them with a Model."""
