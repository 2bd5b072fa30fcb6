"""Prints of live fingers and spoofs, with known truth."""
