"""The benchmark: `python -m benchmarks --help`, from the top of the repository, on Linux."""
