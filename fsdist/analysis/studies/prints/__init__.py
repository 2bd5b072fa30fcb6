"""The spoof paper's experiments."""
