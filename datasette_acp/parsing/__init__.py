"""Cell grammars: numbers, vectors and names."""
