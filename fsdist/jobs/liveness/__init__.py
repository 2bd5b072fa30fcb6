"""Jobs that train a spoof detector and apply it."""
