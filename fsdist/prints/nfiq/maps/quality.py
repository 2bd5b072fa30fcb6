"""How far each block can be trusted."""

import numpy as np

from fsdist.prints.nfiq.blocks import (
    DIRECTIONS,
    INVALID,
    BlockMaps,
    DirectionMap,
    Flags,
    framed,
    neighbours,
    steps_apart,
)

BEST_QUALITY = 4

_LEAST_STEPS_OF_A_BEND = 5


def describe_blocks(
    low_contrast: Flags, estimate: DirectionMap, direction: DirectionMap
) -> BlockMaps:
    """Grade the blocks from their directions as first estimated and as cleaned."""
    low_flow = _closed((estimate == INVALID) & ~low_contrast)
    high_curvature = _bends(direction)
    bad, weak = direction == INVALID, low_flow | high_curvature

    near_bad, near_weak = _within_two_blocks(bad), _within_two_blocks(weak)
    quality = np.full(direction.shape, BEST_QUALITY, np.int8)
    quality[near_weak] = 3
    quality[weak | near_bad] = 2
    quality[weak & near_bad] = 1
    quality[:2] = quality[-2:] = quality[:, :2] = quality[:, -2:] = 1
    quality[bad] = 0
    return BlockMaps(direction, low_contrast, low_flow, high_curvature, quality)


def _closed(flags: Flags) -> Flags:
    """Dilate twice and erode twice, which joins patches that lie close together."""
    return ~_dilated(_dilated(~_dilated(_dilated(flags))))


def _dilated(flags: Flags) -> Flags:
    larger = framed(flags, False)
    return flags | larger[:-2, 1:-1] | larger[2:, 1:-1] | larger[1:-1, :-2] | larger[1:-1, 2:]


def _bends(direction: DirectionMap) -> Flags:
    """Flag the valid blocks whose direction is far from that of a valid neighbour."""
    around = neighbours(direction, INVALID)
    far = steps_apart(direction, around, DIRECTIONS) >= _LEAST_STEPS_OF_A_BEND
    return (direction != INVALID) & (far & (around != INVALID)).any(axis=0)


def _within_two_blocks(flags: Flags) -> Flags:
    rows = framed(flags, False, 2)
    columns = rows[:-4] | rows[1:-3] | rows[2:-2] | rows[3:-1] | rows[4:]
    return columns[:, :-4] | columns[:, 1:-3] | columns[:, 2:-2] | columns[:, 3:-1] | columns[:, 4:]
