"""Results to pages and pictures."""
