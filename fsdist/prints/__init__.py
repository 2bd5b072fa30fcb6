"""One fingerprint image to its features."""
