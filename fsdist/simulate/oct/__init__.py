"""OCT volumes of fingers, with known truth."""
