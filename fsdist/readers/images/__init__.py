"""One image file to its grey levels."""
