"""Volumes and prints with known truth."""
