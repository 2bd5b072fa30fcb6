"""Candidates where the ridges bend sharply, so that the block's direction is no guide."""

import math

from fsdist.prints.nfiq.blocks import Binary
from fsdist.prints.nfiq.candidates.contours import (
    ANTICLOCKWISE,
    CLOCKWISE,
    FULL,
    HIT,
    SHORT,
    Contour,
    list_points,
    point_at,
    trace,
)
from fsdist.prints.nfiq.candidates.loops import encloses_own_colour, erase
from fsdist.prints.nfiq.compiling import subroutine
from fsdist.prints.nfiq.minutiae import VECTOR_ANGLES, Minutia, heading, move, point_of
from fsdist.prints.nfiq.rounding import quantised

_STEPS_EACH_WAY = 14
_ARM = 7  # steps from a corner to the ends of its two arms
_WIDEST_TIP = math.pi / 3

CONTOUR_POINTS = 2 * _STEPS_EACH_WAY + 1


@subroutine
def move_to_tip(binary: Binary, candidate: Minutia, contour: Contour) -> bool:
    """Move a candidate to the sharpest corner of its contour, or return False if it has no tip.

    If the candidate turns out to lie on a speck, the speck is erased.
    """
    start = point_of(candidate)
    back = trace(binary, start, CLOCKWISE, _STEPS_EACH_WAY, start)
    list_points(binary, start, CLOCKWISE, back.steps, contour, back.steps)
    if back.outcome == HIT and encloses_own_colour(contour[: back.steps + 1]):
        erase(binary, contour[: back.steps + 1])
    if back.outcome != FULL:
        return False
    # If the two traces meet, NIST's method does not take that for a speck.
    onward = trace(binary, start, ANTICLOCKWISE, _STEPS_EACH_WAY, back.end)
    if onward.outcome == SHORT:
        return False
    list_points(binary, start, ANTICLOCKWISE, onward.steps, contour, back.steps)

    corner, angle = _sharpest_corner(contour[: back.steps + 1 + onward.steps])
    tip = point_at(contour, corner)
    first, second = point_at(contour, corner - _ARM), point_at(contour, corner + _ARM)
    middle_x, middle_y = (first.x + second.x) // 2, (first.y + second.y) // 2
    if angle >= _WIDEST_TIP or binary[middle_y, middle_x] != candidate["kind"]:
        return False
    move(candidate, tip)
    candidate["direction"] = heading(middle_x - tip.x, middle_y - tip.y)
    return True


@subroutine
def _sharpest_corner(contour: Contour) -> tuple[int, float]:
    sharpest, least_angle = 0, math.inf
    for corner in range(_ARM, len(contour) - _ARM):
        between = abs(
            _angle(contour, corner, corner - _ARM) - _angle(contour, corner, corner + _ARM)
        )
        angle = quantised(min(between, 2 * math.pi - between))
        if angle < least_angle:
            sharpest, least_angle = corner, angle
    return sharpest, least_angle


@subroutine
def _angle(contour: Contour, start: int, end: int) -> float:
    return VECTOR_ANGLES[contour[end, 1] - contour[start, 1], contour[end, 0] - contour[start, 0]]
