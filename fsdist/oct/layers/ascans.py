"""Columns of 3x3 A-scans, summed in grey: the only pass over the voxels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fsdist.oct.compiled import Curve, Grey, Levels, Map, lean_kernel
from fsdist.oct.layers.intensity import EIGHT_BITS, Voxels, factors, log_of, readable
from fsdist.oct.layers.scratch import scratch

SIDE = 3  # a column is 3x3 A-scans, and a band is a row of columns
ASCANS = SIDE * SIDE
_SPOT_UM = 25  # columns so near share their speckle, and the skin hardly moves between them


def sum_columns(slab: Voxels, scales: Curve, voxel_x_um: float) -> Levels:
    """Return sums with axes (band, column, z), each band in its own grey scale."""
    sums = scratch("sums", (len(scales), slab.shape[1] // SIDE, slab.shape[2]), np.int16)
    if slab.dtype == np.uint8 and tuple(scales[0]) == EIGHT_BITS:
        _sum_grey(readable(slab), sums)
    else:
        _sum_numbers(readable(slab), factors(scales), sums)
    for apart in (1, 3):
        if apart * SIDE * voxel_x_um <= _SPOT_UM:
            sums = with_neighbours(sums, apart) // np.int16(3)
    return sums


def with_neighbours(levels: NDArray[Any], apart: int) -> NDArray[Any]:
    """Add the columns so far to each side, on the second axis, or the column's own at the ends."""
    if not 0 < apart < levels.shape[1]:
        return 3 * levels
    total = np.empty_like(levels)
    np.add(levels[:, apart:], levels[:, :-apart], out=total[:, apart:])
    total[:, :apart] = 2 * levels[:, :apart]
    total[:, :-apart] += levels[:, apart:]
    total[:, -apart:] += levels[:, -apart:]
    return total


@lean_kernel
def _sum_grey(slab: Grey, sums: Levels) -> None:
    for band in range(sums.shape[0]):
        for column in range(sums.shape[1]):
            y, x, out = SIDE * band, SIDE * column, sums[band, column]
            for z in range(len(out)):
                total = 0
                for ascan in range(ASCANS):
                    total += slab[y + ascan // SIDE, x + ascan % SIDE, z]
                out[z] = total


@lean_kernel
def _sum_numbers(slab: Voxels, terms: Map, sums: Levels) -> None:
    for band in range(sums.shape[0]):
        black, slope, top, gain = terms[band, 0], terms[band, 1], terms[band, 2], terms[band, 3]
        for column in range(sums.shape[1]):
            y, x, out = SIDE * band, SIDE * column, sums[band, column]
            for z in range(len(out)):
                total = np.int32(0)
                for ascan in range(ASCANS):
                    value = slab[y + ascan // SIDE, x + ascan % SIDE, z]
                    total = np.int32(total + log_of(value, black, slope, top))
                out[z] = np.int32(np.float32(total) * gain + np.float32(0.5))
