"""What a minutia is: a point of a contour where a ridge or a valley ends."""

import numpy as np
from numpy.typing import NDArray

from fsdist.prints.nfiq.blocks import DIRECTIONS, Binary
from fsdist.prints.nfiq.candidates.contours import Point
from fsdist.prints.nfiq.compiling import subroutine
from fsdist.prints.nfiq.rounding import rounded

# A minutia's kind is the colour of its pixel: a bifurcation is where a valley ends.
BIFURCATION, RIDGE_ENDING = 0, 1

# Its direction counts the same steps as a block's, clockwise from north, but all the way round.
HALF_TURN, FULL_TURN = DIRECTIONS, 2 * DIRECTIONS
SINES = np.sin(np.arange(FULL_TURN) * (np.pi / HALF_TURN))
COSINES = np.cos(np.arange(FULL_TURN) * (np.pi / HALF_TURN))

MINUTIA = np.dtype([(field, np.int64) for field in ("x", "y", "side", "direction", "kind")])
Minutia = np.void
Minutiae = NDArray[np.void]

# Tables of short vectors are indexed [dy, dx], with negative indices from the end.
_SHORT = np.r_[0:9, -8:0]
VECTOR_ANGLES = np.arctan2(_SHORT[:, None], _SHORT)
_BEARINGS = np.arctan2(_SHORT, -_SHORT[:, None]) % (2 * np.pi)
_HEADINGS = rounded(_BEARINGS * HALF_TURN / np.pi) % FULL_TURN


@subroutine
def heading(dx: int, dy: int) -> int:
    """Return the direction of a vector of up to eight pixels each way."""
    return _HEADINGS[dy, dx]


@subroutine
def point_of(minutia: Minutia) -> Point:
    return Point(minutia["x"], minutia["y"], minutia["side"])


@subroutine
def is_erased(binary: Binary, minutia: Minutia) -> bool:
    return binary[minutia["y"], minutia["x"]] != minutia["kind"]


@subroutine
def move(minutia: Minutia, point: Point) -> None:
    minutia["x"], minutia["y"], minutia["side"] = point
