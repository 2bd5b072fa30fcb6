"""Scans as pictures. `scans` draws each view once, and `web` and `sheets` only encode it."""
