"""The fine texture of a print as a vector, for telling skin from a cast of it."""
