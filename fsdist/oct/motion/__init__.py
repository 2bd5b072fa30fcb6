"""How the finger moved during a scan."""
