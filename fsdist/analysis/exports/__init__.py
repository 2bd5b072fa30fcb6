"""Tables, maps and volumes as files that need no fsdist to be read."""
