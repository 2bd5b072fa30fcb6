"""Closed contours: specks of ridge in a valley, and specks of valley in a ridge."""

import numpy as np

from fsdist.prints.nfiq.blocks import Binary
from fsdist.prints.nfiq.candidates.contours import AROUND_X, AROUND_Y, Contour
from fsdist.prints.nfiq.compiling import subroutine

_NONE = -1

# A move [dy, dx] to a neighbour as a compass point, counted anticlockwise.
_COMPASS = np.zeros((3, 3), np.int64)
_COMPASS[AROUND_Y, AROUND_X] = (2 - np.arange(8)) % 8


@subroutine
def encloses_own_colour(loop: Contour) -> bool:
    """Tell the outline of a speck from the rim of a hole, by the way that it turns in all."""
    turning = 0
    for index in range(len(loop)):
        turn = _move_to(loop, index) - _move_to(loop, index - 1)
        turning += turn - 8 * (turn >= 4) + 8 * (turn <= -4)
    return len(loop) > 3 and turning > 0


@subroutine
def _move_to(loop: Contour, index: int) -> int:
    return _COMPASS[loop[index, 1] - loop[index - 1, 1], loop[index, 0] - loop[index - 1, 0]]


@subroutine
def erase(binary: Binary, loop: Contour) -> None:
    """Paint a loop and its inside in the other colour, row by row.

    As in NIST's method, the stretch after a painted one is skipped, even if it is inside.
    """
    paint = 1 - binary[loop[0, 1], loop[0, 0]]
    top = bottom = loop[0, 1]
    for index in range(len(loop)):
        top, bottom = min(top, loop[index, 1]), max(bottom, loop[index, 1])
    for y in range(top, bottom + 1):
        left, painted = _next_in_row(loop, y, _NONE), False
        while left != _NONE:
            right = _next_in_row(loop, y, left)
            painted = not painted and right > left + 1 and binary[y, left + 1] != paint
            for x in range(left, right if painted else left + 1):
                binary[y, x] = paint
            left = right


@subroutine
def _next_in_row(loop: Contour, y: int, after: int) -> int:
    nearest = _NONE
    for index in range(len(loop)):
        x = loop[index, 0]
        if loop[index, 1] == y and x > after and (nearest == _NONE or x < nearest):
            nearest = x
    return nearest
