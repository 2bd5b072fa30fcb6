"""Telling the tip of a ridge or valley from a wrinkle in its side.

Depth is measured along the minutia's direction, so a true tip is the one dip in depth nearby.
"""

import numpy as np

from fsdist.prints.nfiq.blocks import Binary, Flags
from fsdist.prints.nfiq.candidates.contours import (
    ANTICLOCKWISE,
    CLOCKWISE,
    FULL,
    Contour,
    list_points,
    point_at,
    trace,
)
from fsdist.prints.nfiq.compiling import kernel, subroutine
from fsdist.prints.nfiq.minutiae import COSINES, SINES, Minutiae, move, point_of
from fsdist.prints.nfiq.rounding import rounded

_STEPS_EACH_WAY = 7
_NO_TIP = -1


def settle_on_tips(minutiae: Minutiae, binary: Binary) -> Flags:
    """Move each minutia to the tip of its contour, and flag those that have one."""
    settled = np.zeros(len(minutiae), np.bool_)
    _settle(minutiae, binary, np.empty((2 * _STEPS_EACH_WAY + 1, 3), np.int64), settled)
    return settled


@kernel
def _settle(minutiae: Minutiae, binary: Binary, contour: Contour, settled: Flags) -> None:
    for index in range(len(minutiae)):
        start = point_of(minutiae[index])
        back = trace(binary, start, CLOCKWISE, _STEPS_EACH_WAY, start)
        onward = trace(binary, start, ANTICLOCKWISE, _STEPS_EACH_WAY, back.end)
        if back.outcome != FULL or onward.outcome != FULL:
            continue
        list_points(binary, start, CLOCKWISE, _STEPS_EACH_WAY, contour, _STEPS_EACH_WAY)
        list_points(binary, start, ANTICLOCKWISE, _STEPS_EACH_WAY, contour, _STEPS_EACH_WAY)
        tip = _find_tip(contour, minutiae[index]["direction"])
        if tip != _NO_TIP:
            move(minutiae[index], point_at(contour, tip))
            settled[index] = True


@subroutine
def _find_tip(contour: Contour, direction: int) -> int:
    """Return the only dip, or the lower of two dips with a crest between them.

    A level stretch turns at its middle. NIST's method places a sharp turn one point early.
    """
    turns, tip = 0, _NO_TIP
    last_slope = last_index = 0
    for index in range(len(contour) - 1):
        slope = _depth(contour, index + 1, direction) - _depth(contour, index, direction)
        if slope == 0:
            continue
        after_level_start = last_slope == 0 and index >= 2
        if after_level_start or slope * last_slope < 0:
            turns += 1
            turn = (last_index + index) // 2
            if slope < 0 and turns == 1:
                return _NO_TIP
            if turns == 1 or (
                turns == 3 and _depth(contour, turn, direction) <= _depth(contour, tip, direction)
            ):
                tip = turn
        last_slope, last_index = slope, index
    return tip if turns == 1 or turns == 3 else _NO_TIP


@subroutine
def _depth(contour: Contour, index: int, direction: int) -> int:
    point = point_at(contour, index)
    return rounded(point.x * SINES[direction] - point.y * COSINES[direction])
