"""Pivots and transpositions: datasets computed from another dataset's rows."""
