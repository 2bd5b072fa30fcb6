"""Where arrays and results lie."""
