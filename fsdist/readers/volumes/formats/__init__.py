"""One module for each format of volume. Each has `open_planes(file, layout)`."""
