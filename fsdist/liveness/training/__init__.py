"""From labelled scans and their features to a model."""
