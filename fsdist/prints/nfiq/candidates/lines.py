"""Straight lines across the binary image."""

from fsdist.prints.nfiq.blocks import Binary
from fsdist.prints.nfiq.candidates.contours import Point, pixels_apart
from fsdist.prints.nfiq.compiling import subroutine
from fsdist.prints.nfiq.rounding import quantised


@subroutine
def colour_changes(binary: Binary, start: Point, end: Point) -> int:
    """Count how often the colour changes on the line from one pixel to another."""
    dx, dy = end.x - start.x, end.y - start.y
    steps = pixels_apart(start, end)
    x, y = start.x + 0.0, start.y + 0.0
    colour, changes = binary[start.y, start.x], 0
    for _ in range(steps):
        # Quantising at every step decides which way halves fall.
        x, y = quantised(x + dx / steps), quantised(y + dy / steps)
        previous, colour = colour, binary[int(y + 0.5), int(x + 0.5)]
        changes += colour != previous
    return changes
