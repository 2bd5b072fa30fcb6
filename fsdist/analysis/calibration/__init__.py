"""Thresholds from a user's own labels."""
