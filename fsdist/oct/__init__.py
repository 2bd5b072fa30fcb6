"""One OCT volume to its layers, scores, verdict and prints."""
