"""The tests that weed out false minutiae."""
