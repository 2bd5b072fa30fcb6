"""What is recorded of each scan, step and run."""
