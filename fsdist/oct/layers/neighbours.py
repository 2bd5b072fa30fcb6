"""The median over the 3x3 neighbourhood of each column."""

import numpy as np

from fsdist.oct.compiled import Map, ordered_kernel, ordered_step


def median_3x3(values: Map) -> Map:
    """Return the median of each neighbourhood of a map without NaN. Borders are mirrored."""
    if not values.size:
        return values
    rows = np.empty((len(values) + 2, values.shape[1] + 2), values.dtype)
    rows[1:-1, 1:-1], rows[0, 1:-1], rows[-1, 1:-1] = values, values[0], values[-1]
    rows[:, 0], rows[:, -1] = rows[:, 1], rows[:, -2]
    medians = np.empty_like(rows[2:])
    _medians(rows.ravel(), rows.shape[1], medians.ravel()[:-2])
    return medians[:, :-2].copy()


@ordered_kernel
def _medians(flat: Map, width: int, medians: Map) -> None:
    """In one long row, the neighbours are at fixed distances, and the loop vectorises."""
    here, below = flat[width:], flat[2 * width :]
    for at in range(len(medians)):
        a, b, c = _ranked(flat[at], here[at], below[at])
        d, e, f = _ranked(flat[at + 1], here[at + 1], below[at + 1])
        g, h, i = _ranked(flat[at + 2], here[at + 2], below[at + 2])
        medians[at] = _ranked(max(a, d, g), _ranked(b, e, h)[1], min(c, f, i))[1]


@ordered_step
def _ranked(a: float, b: float, c: float) -> tuple[float, float, float]:
    low, high = min(a, b), max(a, b)
    return min(low, c), max(low, min(high, c)), max(high, c)
