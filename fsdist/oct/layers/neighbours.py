"""The median over the 3x3 neighbourhood of each column."""

import numpy as np

from fsdist.oct.compiled import Map


def median_3x3(values: Map) -> Map:
    """Return the median of each neighbourhood of a map without NaN. Borders are mirrored."""
    if not values.size:
        return values
    rows = np.concatenate([values[:1], values, values[-1:]])
    rows = np.concatenate([rows[:, :1], rows, rows[:, -1:]], axis=1)
    # In one long row, the neighbours are at fixed distances, and NumPy is at its fastest.
    flat, width = np.append(rows, rows[0, :2]), rows.shape[1]
    low, middle, high = _ranked(flat[: -2 * width], flat[width:-width], flat[2 * width :])
    _, median, _ = _ranked(
        np.maximum(np.maximum(low[:-2], low[1:-1]), low[2:]),
        _ranked(middle[:-2], middle[1:-1], middle[2:])[1],
        np.minimum(np.minimum(high[:-2], high[1:-1]), high[2:]),
    )
    return median.reshape(-1, width)[:, :-2].copy()


def _ranked(a: Map, b: Map, c: Map) -> tuple[Map, Map, Map]:
    low, high = np.minimum(a, b), np.maximum(a, b)
    return np.minimum(low, c), np.maximum(low, np.minimum(high, c)), np.maximum(high, c)
