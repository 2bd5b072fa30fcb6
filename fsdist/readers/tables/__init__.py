"""Users' tables, and the scans that their rows belong to."""
