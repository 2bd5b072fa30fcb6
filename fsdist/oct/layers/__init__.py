"""Where the skin's outer and inner layer lie."""
