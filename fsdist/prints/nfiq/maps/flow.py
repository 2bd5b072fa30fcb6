"""Cleaning the estimated directions, so that they flow from block to block."""

from functools import lru_cache

import numpy as np

from fsdist.prints.nfiq.blocks import (
    DIRECTIONS,
    INVALID,
    DirectionMap,
    Flags,
    Integers,
    framed,
    steps_apart,
)
from fsdist.prints.nfiq.compiling import kernel, subroutine
from fsdist.prints.nfiq.rounding import QUANTA, nearest, quantised

_LEAST_NEIGHBOURS = 3
_LEAST_NEIGHBOURS_TO_FILL = 7
_LEAST_COHERENCE = 0.2
_MOST_STEPS_FROM_MEAN = 3

# Directions are averaged as vectors at twice their angle. INVALID picks the last, which is zero.
_STEP = 2 * np.pi / DIRECTIONS
_COSINES = np.append(quantised(np.cos(np.arange(DIRECTIONS) * _STEP)), 0)
_SINES = np.append(quantised(np.sin(np.arange(DIRECTIONS) * _STEP)), 0)
# The angles within half a turn at which a mean is rounded up to the next direction.
_BORDERS = (np.arange(DIRECTIONS // 2) + 0.5 - 0.5 / QUANTA) * _STEP
_BORDER_COSINES, _BORDER_SINES = np.cos(_BORDERS), np.sin(_BORDERS)


def clean_directions(estimate: DirectionMap, low_contrast: Flags) -> DirectionMap:
    """Prune and smooth, fill the gaps, prune and smooth again, and clear the margin."""
    directions = _pruned_and_smoothed(estimate, low_contrast)
    directions = _interpolated(directions, low_contrast)
    directions = _pruned_and_smoothed(directions, low_contrast)
    return framed(directions[1:-1, 1:-1], INVALID)


def _pruned_and_smoothed(directions: DirectionMap, low_contrast: Flags) -> DirectionMap:
    """Each change takes effect at once, so the order of the blocks is part of the method."""
    # The frame gives every block eight neighbours.
    directions = framed(directions, INVALID)
    _prune(directions, _spiral(*low_contrast.shape) + 1, np.ones(directions.shape, np.bool_))
    _smooth(directions, framed(low_contrast, True))
    return directions[1:-1, 1:-1]


@lru_cache(maxsize=8)
def _spiral(rows: int, columns: int) -> Integers:
    """List (y, x) of the blocks in square rings, clockwise and outwards from the centre.

    The bottom and left legs overshoot their corner by one, so some blocks come up twice.
    """
    blocks = np.indices((rows, columns)).reshape(2, -1).T
    y, x = (blocks - (rows // 2, columns // 2)).T
    # For the top, right, bottom and left legs: the ring, and the place along the leg.
    ring, place = np.array([-y, x, y, -x]), np.array([x, y, -x, -y])
    end = ring + np.array([[-1], [-1], [1], [1]])
    leg, block = np.nonzero((ring > 0) & (-ring <= place) & (place <= end))
    order = np.lexsort((place[leg, block], leg, ring[leg, block]))
    return np.vstack([(rows // 2, columns // 2), blocks[block[order]]])


@kernel
def _prune(directions: DirectionMap, spiral: Integers, unsettled: Flags) -> None:
    """Drop directions that are lonely or at odds with their neighbours, until none is left."""
    changed = True
    while changed:
        changed = False
        for visit in range(len(spiral)):
            y, x = spiral[visit, 0], spiral[visit, 1]
            if directions[y, x] == INVALID or not unsettled[y, x]:
                continue
            unsettled[y, x] = False
            count, mean = _neighbourhood(directions, y, x)
            steps = 0 if mean == INVALID else steps_apart(directions[y, x], mean, DIRECTIONS)
            if count < _LEAST_NEIGHBOURS or steps > _MOST_STEPS_FROM_MEAN:
                directions[y, x] = INVALID
                changed = True
                for row in range(y - 1, y + 2):
                    for column in range(x - 1, x + 2):
                        unsettled[row, column] = True


@kernel
def _smooth(directions: DirectionMap, low_contrast: Flags) -> None:
    for y in range(directions.shape[0]):
        for x in range(directions.shape[1]):
            if low_contrast[y, x]:
                continue
            count, mean = _neighbourhood(directions, y, x)
            least = _LEAST_NEIGHBOURS_TO_FILL if directions[y, x] == INVALID else _LEAST_NEIGHBOURS
            if mean != INVALID and count >= least:
                directions[y, x] = mean


@subroutine
def _neighbourhood(directions: DirectionMap, y: int, x: int) -> tuple[int, int]:
    """Count a block's valid neighbours, and give their mean direction if they agree enough."""
    count, cosine, sine = 0, 0.0, 0.0
    for row in range(3):
        for column in range(3):
            if row != 1 or column != 1:
                direction = directions[y + row - 1, x + column - 1]
                count += direction != INVALID
                cosine += _COSINES[direction]
                sine += _SINES[direction]
    if count == 0 or quantised((cosine / count) ** 2 + (sine / count) ** 2) < _LEAST_COHERENCE:
        return count, INVALID
    return count, _nearest_direction(cosine, sine)


@subroutine
def _nearest_direction(cosine: float, sine: float) -> int:
    """Count the borders that the vector has passed, which is far quicker than an arc tangent."""
    passed = 0
    for border in range(len(_BORDERS)):
        passed += sine * _BORDER_COSINES[border] >= cosine * _BORDER_SINES[border]
    return passed if sine >= 0 else (DIRECTIONS - passed) % DIRECTIONS


def _interpolated(directions: DirectionMap, low_contrast: Flags) -> DirectionMap:
    """Fill a gap from the valid blocks that it sees along its row and column, if two or more.

    The nearer weigh more. NIST's mean is not circular: 0 and 15 give 8.
    """
    # Low contrast and the frame block the view, and are themselves INVALID.
    directions = framed(directions, INVALID)
    gaps = (directions == INVALID) & ~framed(low_contrast, True)
    y, x = np.nonzero(gaps)
    west, east = _ends_of_runs(gaps, y, x)
    north, south = _ends_of_runs(gaps.T, x, y)
    seen = directions[[y, y, north, south], [west, east, x, x]]
    valid = seen != INVALID
    distance = valid * np.array([x - west, east - x, y - north, south - y])
    weight = valid * (distance.sum(axis=0) - distance)
    total = weight.sum(axis=0)  # zero unless two are valid
    mean = nearest((weight * seen).sum(axis=0) / np.maximum(total, 1))
    directions[y, x] = np.where(total > 0, mean, INVALID)
    return directions[1:-1, 1:-1]


def _ends_of_runs(gaps: Flags, row: Integers, column: Integers) -> tuple[Integers, Integers]:
    """Return the nearest columns to the left and right of the given gaps that are no gaps."""
    width = gaps.shape[1]
    stops = np.flatnonzero(~gaps)
    after = np.searchsorted(stops, row * width + column)
    return stops[after - 1] % width, stops[after] % width
