"""What an image must show before anyone asks whether it is live."""
