"""Speed and memory of densepeak beside its peers. Run `python -m benchmarks --help`."""
