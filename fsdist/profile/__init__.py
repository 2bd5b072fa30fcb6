"""What is known of a scanner: its physical facts, its files and its thresholds."""
