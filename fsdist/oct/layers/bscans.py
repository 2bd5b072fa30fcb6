"""What single B-scans show of motion, which a band of three would average away."""

import numpy as np

from fsdist.oct.compiled import Grey, Indices, Levels, Map, step
from fsdist.oct.layers.ascans import SIDE, median_of_three
from fsdist.oct.layers.lengths import Lengths

_MOST_COLUMNS = 128  # more add time and no precision
_LEVELS = 30_000  # the range over which results are spread, to keep fractions in 16 bits


@step
def offsets_along_z(band: Grey, picks: Indices, outer: Map, surface: Map, out: Map) -> None:
    """Average each B-scan along its band's surface, and see how far from `outer` that peaks."""
    reach, depth = len(surface) // 2, band.shape[2]
    for y in range(SIDE):
        for z in range(len(surface)):
            surface[z] = 0
        count = rounding = 0.0
        for column in range(0, len(picks), 1 + len(picks) // _MOST_COLUMNS):
            if reach <= picks[column] <= depth - reach:
                ascan = band[y, SIDE * column + 1, picks[column] - reach :]
                for z in range(len(surface)):
                    surface[z] += np.float32(ascan[z])
                count, rounding = count + 1, rounding + picks[column] - outer[column]
        out[y] = _centre(surface) - reach + rounding / count


@step
def _centre(surface: Map) -> float:
    top = surface[0]
    for z in range(len(surface)):
        top = max(top, surface[z])
    level = (max(surface[0], surface[len(surface) - 1]) + top) / 2
    mass = moment = 0.0
    for z in range(len(surface)):
        excess = max(surface[z] - level, 0.0)
        mass, moment = mass + excess, moment + excess * z
    return moment / mass


@step
def shadows_under_glass(band: Grey, glass: Indices, size: Lengths, out: Levels) -> None:
    """Add up the light from the skin, whose ridges and glands move along x when it slips."""
    length = (size.thickest + 31) // 32 * 32
    for y in range(SIDE):
        for column in range(len(glass)):
            x, start = SIDE * column, max(glass[column] - size.surface, 0)
            a = band[y, x, start : start + length]
            b, c = band[y, x + 1, start:], band[y, x + 2, start:]
            first = second = third = np.int32(0)
            for z in range(len(a)):
                first, second, third = (
                    np.int32(first + a[z]),
                    np.int32(second + b[z]),
                    np.int32(third + c[z]),
                )
            # The median leaves out a faulty A-scan.
            middle = median_of_three(float(first), float(second), float(third))
            out[y, column] = middle * (_LEVELS / (255 * length))


@step
def valleys_under_glass(band: Grey, glass: Indices, size: Lengths, out: Levels) -> None:
    """Find the centre of the light at the glass, which a valley draws downwards."""
    length = (size.surface + size.valley + 8) // 16 * 16
    for y in range(SIDE):
        for column in range(len(glass)):
            x, start = SIDE * column, max(glass[column] - size.surface, 0)
            a = band[y, x, start : start + length]
            b, c = band[y, x + 1, start:], band[y, x + 2, start:]
            mass, moment = np.float32(1), np.float32(0)
            for z in range(len(a)):
                # The median leaves out a faulty A-scan.
                level = np.float32(max(min(a[z], b[z]), min(max(a[z], b[z]), c[z])))
                mass += level * level
                moment += level * level * np.float32(np.int32(z))
            out[y, column] = (start + moment / mass) * (_LEVELS / band.shape[2])
