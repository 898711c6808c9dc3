"""The experiments of the four papers. Run `python -m benchmarks.papers --help`."""
