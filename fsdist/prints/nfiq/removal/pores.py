"""Minutiae that are only a sweat pore, or a like break, in an unclear part of the print.

Where a ridge truly ends, the two ridges beside it close in on the space that it leaves.
"""

from fsdist.prints.nfiq.blocks import Binary, Flags
from fsdist.prints.nfiq.candidates.contours import (
    ANTICLOCKWISE,
    CLOCKWISE,
    EAST,
    FULL,
    NORTH,
    SOUTH,
    WEST,
    Point,
    is_inside,
    squared_distance,
    trace,
)
from fsdist.prints.nfiq.compiling import kernel, subroutine
from fsdist.prints.nfiq.minutiae import COSINES, SINES, Minutia, Minutiae
from fsdist.prints.nfiq.rounding import nearest, rounded

_PROBE_DISTANCE = 3  # pixels past the tip
_RAY_LENGTH = 12  # pixels
_STEPS_BEHIND, _STEPS_AHEAD = 10, 8
_LEAST_NARROWING = 1.5

_NOWHERE = Point(-1, -1, NORTH)


def on_pores(minutiae: Minutiae, binary: Binary, suspects: Flags) -> Flags:
    """Flag the `suspects` whose neighbouring ridges or valleys do not close in past the tip."""
    flags = suspects.copy()
    _confirm_pores(minutiae, binary, flags)
    return flags


@kernel
def _confirm_pores(minutiae: Minutiae, binary: Binary, flags: Flags) -> None:
    for index in range(len(minutiae)):
        flags[index] = flags[index] and _is_pore(binary, minutiae[index])


@subroutine
def _is_pore(binary: Binary, minutia: Minutia) -> bool:
    sine, cosine = SINES[minutia["direction"]], COSINES[minutia["direction"]]
    x = rounded(minutia["x"] - _PROBE_DISTANCE * sine)
    y = rounded(minutia["y"] + _PROBE_DISTANCE * cosine)
    if not is_inside(binary, x, y) or binary[y, x] == minutia["kind"]:
        return False
    left, right = _cast_ray(binary, x, y, -cosine, -sine), _cast_ray(binary, x, y, cosine, sine)
    if left.x == _NOWHERE.x or right.x == _NOWHERE.x:
        return True
    behind = (
        trace(binary, left, ANTICLOCKWISE, _STEPS_BEHIND, left),
        trace(binary, right, CLOCKWISE, _STEPS_BEHIND, right),
    )
    ahead = (
        trace(binary, left, CLOCKWISE, _STEPS_AHEAD, left),
        trace(binary, right, ANTICLOCKWISE, _STEPS_AHEAD, right),
    )
    if not behind[0].outcome == behind[1].outcome == ahead[0].outcome == ahead[1].outcome == FULL:
        return True
    gap_behind = squared_distance(behind[0].end, behind[1].end)
    gap_ahead = squared_distance(ahead[0].end, ahead[1].end)
    return gap_ahead > 0 and gap_behind <= _LEAST_NARROWING**2 * gap_ahead


@subroutine
def _cast_ray(binary: Binary, x: int, y: int, dx: float, dy: float) -> Point:
    """Return the point at which a ray from a pixel first meets the other colour, or _NOWHERE."""
    exact_x, exact_y = x + 0.0, y + 0.0
    for _ in range(_RAY_LENGTH):
        exact_x, exact_y = exact_x + dx, exact_y + dy
        next_x, next_y = nearest(exact_x), nearest(exact_y)
        if not is_inside(binary, next_x, next_y):
            break
        if binary[next_y, next_x] != binary[y, x]:
            return _crossing(binary, x, y, next_x, next_y)
        x, y = next_x, next_y
    return _NOWHERE


@subroutine
def _crossing(binary: Binary, from_x: int, from_y: int, x: int, y: int) -> Point:
    """Return the contour point for a move into another colour, which may have been diagonal."""
    old = binary[from_y, from_x]
    vertically = NORTH if from_y < y else SOUTH
    horizontally = WEST if from_x < x else EAST
    if binary[from_y, x] == old:
        return Point(x, y, vertically)
    if binary[y, from_x] == old:
        return Point(x, y, horizontally)
    return Point(x, from_y, horizontally)
