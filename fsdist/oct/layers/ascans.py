"""Columns of 3x3 A-scans, summed in grey: the only pass over the voxels."""

import numpy as np

from fsdist.oct.compiled import Curve, Grey, Levels, Map, kernel
from fsdist.oct.layers.intensity import EIGHT_BITS, Voxels, factors, grey_of, readable

SIDE = 3  # a column is 3x3 A-scans, and a band is a row of columns
ASCANS = SIDE * SIDE


def sum_columns(slab: Voxels, scales: Curve) -> Levels:
    """Return sums with axes (band, column, z), each band in its own grey scale."""
    sums = np.empty((len(scales), slab.shape[1] // SIDE, slab.shape[2]), np.int16)
    if slab.dtype == np.uint8 and tuple(scales[0]) == EIGHT_BITS:
        _sum_grey(readable(slab), sums)
    else:
        _sum_numbers(readable(slab), factors(scales), sums)
    return sums


@kernel
def _sum_grey(slab: Grey, sums: Levels) -> None:
    for band in range(sums.shape[0]):
        for column in range(sums.shape[1]):
            y, x, out = SIDE * band, SIDE * column, sums[band, column]
            for z in range(len(out)):
                total = 0
                for ascan in range(ASCANS):
                    total += slab[y + ascan // SIDE, x + ascan % SIDE, z]
                out[z] = total


@kernel
def _sum_numbers(slab: Voxels, terms: Map, sums: Levels) -> None:
    for band in range(sums.shape[0]):
        black, slope, top, gain = terms[band, 0], terms[band, 1], terms[band, 2], terms[band, 3]
        for column in range(sums.shape[1]):
            y, x, out = SIDE * band, SIDE * column, sums[band, column]
            for z in range(len(out)):
                total = np.float32(0.5)
                for ascan in range(ASCANS):
                    value = slab[y + ascan // SIDE, x + ascan % SIDE, z]
                    total += grey_of(value, black, slope, top, gain)
                out[z] = np.int32(total)
