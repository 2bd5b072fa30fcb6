"""What a few B-scans tell of the scanner that took them."""
