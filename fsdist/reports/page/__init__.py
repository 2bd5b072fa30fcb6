"""The HTML file: its templates, styles and scripts, and the data that they get."""
