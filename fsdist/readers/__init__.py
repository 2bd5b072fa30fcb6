"""Users' files to arrays and metadata."""
