"""The list of candidates, which keeps just one of those that mark the same ridge's end."""

from typing import NamedTuple, Self

import numpy as np

from fsdist.prints.nfiq.blocks import Binary, Flags, Integers, steps_apart
from fsdist.prints.nfiq.candidates.contours import (
    ANTICLOCKWISE,
    CLOCKWISE,
    pixels_apart,
    same_pixel,
    steps_to,
)
from fsdist.prints.nfiq.compiling import subroutine
from fsdist.prints.nfiq.minutiae import FULL_TURN, MINUTIA, Minutia, Minutiae, point_of

_REACH = 9  # pixels each way
_MOST_DIRECTION_STEPS = 4
_MOST_CONTOUR_STEPS = 10

_TILE = 32
_NOBODY = -1


class Register(NamedTuple):
    """Candidates in the order found, with a chain for each tile of those within reach of it.

    A candidate reaches at most 2x2 tiles, so a tile's odd or even row and column pick its link.
    """

    minutiae: Minutiae
    listed: Flags  # false once replaced by a twin
    newest: Integers  # [tile row, tile column]
    older: Integers  # [candidate, tile row % 2, tile column % 2]

    @classmethod
    def empty(cls, room: int, image_shape: tuple[int, ...]) -> Self:
        tiles = [side // _TILE + 2 for side in image_shape]
        return cls(
            np.empty(room, MINUTIA),
            np.ones(room, np.bool_),
            np.full(tiles, _NOBODY, np.int64),
            np.empty((room, 2, 2), np.int64),
        )


@subroutine
def admit(register: Register, index: int, binary: Binary, well_placed: bool) -> bool:
    """List the candidate at `index` in place of its twins, or return False if it gives way."""
    candidate = register.minutiae[index]
    point = point_of(candidate)
    row, column = point.y // _TILE, point.x // _TILE
    other = register.newest[row, column]
    while other != _NOBODY:
        if register.listed[other] and _are_twins(binary, register.minutiae[other], candidate):
            if not well_placed or same_pixel(point_of(register.minutiae[other]), point):
                return False
            register.listed[other] = False
        other = register.older[other, row % 2, column % 2]

    for row in range(max(point.y - _REACH, 0) // _TILE, (point.y + _REACH) // _TILE + 1):
        for column in range(max(point.x - _REACH, 0) // _TILE, (point.x + _REACH) // _TILE + 1):
            register.older[index, row % 2, column % 2] = register.newest[row, column]
            register.newest[row, column] = index
    return True


@subroutine
def _are_twins(binary: Binary, old: Minutia, new: Minutia) -> bool:
    """Twins are alike, and a few steps apart on one contour."""
    start, target = point_of(old), point_of(new)
    if (
        pixels_apart(start, target) > _REACH
        or old["kind"] != new["kind"]
        or steps_apart(old["direction"], new["direction"], FULL_TURN) > _MOST_DIRECTION_STEPS
    ):
        return False
    return (
        same_pixel(start, target)
        or steps_to(binary, start, CLOCKWISE, _MOST_CONTOUR_STEPS, target) > 0
        or steps_to(binary, start, ANTICLOCKWISE, _MOST_CONTOUR_STEPS, target) > 0
    )
