"""From grey levels to the direction and quality of each block, and to ridge or valley."""
