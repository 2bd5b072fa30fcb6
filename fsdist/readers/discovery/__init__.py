"""Which scans a source holds."""
