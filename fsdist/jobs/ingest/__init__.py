"""Jobs that bring users' files into a store."""
