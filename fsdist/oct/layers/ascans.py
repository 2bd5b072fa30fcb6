"""Vector operations along z, from which the detector is built.

Each works on a slice with a loop that starts at 0, which is the form that numba vectorises.
"""

import numpy as np

from fsdist.oct.compiled import Grey, Levels, Map, step

SIDE = 3  # a column is 3x3 A-scans
ASCANS = SIDE * SIDE
_DEEPEST = 2**15 - 1


@step
def sum_columns(band: Grey, sums: Levels) -> None:
    """Add up the nine A-scans of each column of three B-scans."""
    for column in range(len(sums)):
        x, out = SIDE * column, sums[column]
        a, b, c = band[0, x], band[0, x + 1], band[0, x + 2]
        d, e, f = band[1, x], band[1, x + 1], band[1, x + 2]
        g, h, i = band[2, x], band[2, x + 1], band[2, x + 2]
        for z in range(len(out)):
            out[z] = a[z] + b[z] + c[z] + d[z] + e[z] + f[z] + g[z] + h[z] + i[z]


@step
def smooth_along_z(values: Levels, half_width: int, out: Levels) -> None:
    """Sum a window round each voxel. The ends repeat the nearest whole window."""
    size = len(values) - 2 * half_width
    inside = out[half_width : half_width + size]
    middle = values[half_width:]
    for reach in range(1, half_width + 1):
        above, below = values[half_width - reach :], values[half_width + reach :]
        if reach == 1:
            for z in range(size):
                inside[z] = middle[z] + above[z] + below[z]
        else:
            for z in range(size):
                inside[z] += above[z] + below[z]
    for z in range(half_width):
        out[z], out[len(out) - 1 - z] = inside[0], inside[size - 1]


@step
def smooth_along_x(values: Levels, out: Levels) -> None:
    """Average each column with its neighbours, by weights of 1, 2 and 1."""
    last = len(values) - 1
    for x in range(len(values)):
        left, middle, right = values[max(x - 1, 0)], values[x], values[min(x + 1, last)]
        mixed = out[x]
        for z in range(len(mixed)):
            sides = np.uint16((np.uint16(left[z]) + np.uint16(right[z]) + np.uint16(1)) >> 1)
            mixed[z] = (sides + np.uint16(middle[z]) + np.uint16(1)) >> 1


@step
def mean_between(values: Levels, start: int, stop: int) -> float:
    """Return the mean of the part of a window that lies in the A-scan, or NaN."""
    window = values[max(start, 0) : max(stop, 0)]
    total = np.int32(0)
    for z in range(len(window)):
        total = np.int32(total + window[z])
    return total / len(window)


@step
def peak_between(values: Levels, start: int, stop: int) -> int:
    """Return the first depth of the greatest value in a window, which is kept in the A-scan."""
    start = min(max(start, 0), len(values) - 1)
    window = values[start : max(stop, start + 1)]
    best = np.int32(-(2**31))
    for z in range(len(window)):
        best = max(best, np.int32((window[z] << 16) | (0xFFFF - z)))
    return start + 0xFFFF - (int(best) & 0xFFFF)


@step
def greatest(values: Levels, start: int) -> int:
    """Return the greatest value from `start` down, or 0."""
    below, best = values[start:], np.int16(0)
    for z in range(len(below)):
        best = max(best, below[z])
    return int(best)


@step
def greatest_rise(values: Levels, start: int, lag: int) -> int:
    """Return the most that the values grow over `lag` voxels, from `start` down."""
    below = values[max(start, lag) :]
    above = values[max(start, lag) - lag :]
    best = np.int16(0)
    for z in range(len(below)):
        best = max(best, np.int16(below[z] - above[z]))
    return int(best)


@step
def first_rise(values: Levels, start: int, lag: int, rise: float) -> int:
    """Return the first depth from `start` that exceeds by `rise` the value `lag` above, or -1."""
    start = max(start, lag)
    below, above = values[start:], values[start - lag :]
    least, height = np.int16(min(rise, _DEEPEST)), np.int16(0)
    for z in range(len(below)):
        rises = np.int16(below[z] - above[z]) > least
        height = max(height, np.int16(np.int16(_DEEPEST - z) * rises))
    return start + _DEEPEST - int(height) if height else -1


@step
def centre_of_peak(values: Levels, peak: int, start: int, stop: int, level: float) -> float:
    """Return the centroid of what stands above `level` round a peak, to a part of a voxel."""
    start = min(max(start, 0), peak)
    window = values[start : max(stop, peak + 1)]
    mass = moment = 0.0
    for z in range(len(window)):
        excess = max(window[z] - level, 0.0)
        mass += excess
        moment += excess * z
    return start + moment / mass if mass > 0 else float(peak)


@step
def median_of_three(a: float, b: float, c: float) -> float:
    return max(min(a, b), min(max(a, b), c))


@step
def median_of_five(a: float, b: float, c: float, d: float, e: float) -> float:
    return median_of_three(max(min(a, b), min(c, d)), min(max(a, b), max(c, d)), e)


@step
def lower_quartile(values: Map, count: int) -> float:
    """Rank the first `count` values, which should be few."""
    best = np.float32(np.inf)
    for index in range(count):
        smaller = np.int32(0)
        for other in range(count):
            smaller = np.int32(smaller + (values[other] <= values[index]))
        if smaller > count // 4:
            best = min(best, values[index])
    return float(best)
