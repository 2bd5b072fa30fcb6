"""The grid of 8x8 blocks, and the image as the stages read it.

Arrays are indexed [y, x]; x runs right and y down. A block's direction counts steps of 11.25
degrees clockwise from the vertical, from 0 to 15.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fsdist.prints.images import Grey
from fsdist.prints.nfiq.compiling import subroutine
from fsdist.prints.nfiq.rounding import rounded

BLOCK = 8
DIRECTIONS = 16
INVALID = -1  # the direction of a block that has none

LEVELS = 64
PADDING = 16

Binary = NDArray[np.uint8]  # 1 on a ridge, 0 elsewhere
DirectionMap = NDArray[np.int8]
Flags = NDArray[np.bool_]
Integers = NDArray[np.int64]


class BlockMaps(NamedTuple):
    """One value for each block."""

    direction: DirectionMap
    low_contrast: Flags
    low_flow: Flags  # ridges are faint or confused here
    high_curvature: Flags
    quality: NDArray[np.int8]  # from 0 (background) to 4


def working_image(grey: Grey) -> Grey:
    """Keep 64 grey levels, and pad with the middle one."""
    return framed(grey // (256 // LEVELS), LEVELS // 2, PADDING)


def framed(array: NDArray, value: int, width: int = 1) -> NDArray:
    """Pad with `value` all round. On a map of blocks np.pad takes ten times as long."""
    rows, columns = array.shape
    larger = np.full((rows + 2 * width, columns + 2 * width), value, array.dtype)
    larger[width:-width, width:-width] = array
    return larger


def neighbours(blocks: NDArray, outside: int) -> NDArray:
    """Stack the eight neighbours of every block along a new first axis."""
    rows, columns = blocks.shape
    larger = framed(blocks, outside)
    shifts = [(y, x) for y in range(3) for x in range(3) if (y, x) != (1, 1)]
    return np.array([larger[y : y + rows, x : x + columns] for y, x in shifts])


@subroutine
def flush_block(pixel: Any, size: int) -> Any:
    """Find a pixel's block along one axis, where the last block is moved flush with the edge.

    Detection and reliability look blocks up this way; the other stages divide by 8.
    """
    return (pixel + (pixel >= size - BLOCK) * (size - 1 - pixel)) // BLOCK


@subroutine
def steps_apart(first: Any, second: Any, circle: int) -> Any:
    """Count the steps between two directions the short way round."""
    return circle // 2 - abs(abs(first - second) - circle // 2)


def turned_grid(length: int, lines: int, centre: float) -> tuple[Integers, Integers]:
    """Return y and x of a grid of pixels whose lines follow each direction in turn.

    Both are indexed [direction, line, place along the line].
    """
    angle = (np.pi / 2 + np.arange(DIRECTIONS) * np.pi / DIRECTIONS)[:, None, None]
    along = np.arange(length) - (length - 1) / 2
    across = np.arange(lines)[:, None] - (lines - 1) / 2
    return (
        rounded(centre + along * np.sin(angle) + across * np.cos(angle)),
        rounded(centre + along * np.cos(angle) - across * np.sin(angle)),
    )
