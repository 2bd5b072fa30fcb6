"""Filters over the 3x3 neighbourhood of each column."""

import numpy as np

from fsdist.oct.compiled import Map, kernel, step
from fsdist.oct.layers.ascans import median_of_three


@kernel
def median_3x3(values: Map) -> Map:
    """Return the median of each neighbourhood of a map without NaN. Borders are mirrored."""
    rows, columns = values.shape
    medians = np.empty((rows, columns), np.float32)
    ranked = np.empty((3, columns + 2), np.float32)
    for y in range(rows if columns else 0):
        _rank(values[max(y - 1, 0)], values[y], values[min(y + 1, rows - 1)], ranked)
        low, middle, high, out = ranked[0], ranked[1], ranked[2], medians[y]
        for x in range(columns):
            out[x] = median_of_three(
                max(low[x], low[x + 1], low[x + 2]),
                median_of_three(middle[x], middle[x + 1], middle[x + 2]),
                min(high[x], high[x + 1], high[x + 2]),
            )
    return medians


@step
def _rank(above: Map, level: Map, below: Map, ranked: Map) -> None:
    low, middle, high = ranked[0], ranked[1], ranked[2]
    for x in range(len(level)):
        a, b, c = above[x], level[x], below[x]
        low[x + 1], middle[x + 1], high[x + 1] = (
            min(a, b, c),
            median_of_three(a, b, c),
            max(a, b, c),
        )
    for rank in range(3):
        ranked[rank, 0], ranked[rank, len(level) + 1] = ranked[rank, 1], ranked[rank, len(level)]
