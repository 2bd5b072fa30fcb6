"""Accuracy, speed and memory, each beside its target. Run `python -m benchmarks --help`."""
