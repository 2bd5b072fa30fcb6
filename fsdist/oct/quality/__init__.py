"""Whether a scan is of use, and if not, why."""
