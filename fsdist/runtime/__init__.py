"""Runs, batches, graphs and clusters: the only code that schedules."""
