"""The outer layer in one column: where air ends and skin begins.

Every test compares levels of the column with each other or with the noise, so that gain and
offset do not matter.
"""

import numpy as np

from fsdist.oct.ascans import (
    centre_of_peak,
    first_rise,
    greatest_rise,
    mean_between,
    peak_between,
)
from fsdist.oct.compiled import Levels, step
from fsdist.oct.lengths import Lengths

_STRONG_RISE = 0.35  # as a share of the column's greatest
_ABOVE_NOISE = 3.0  # deviations
_MIRROR_SHARE = 0.85  # a mirror image is dimmer than this share of the brightest line
_LINE_OVER_TISSUE = 1.9  # a surface is so much brighter than the epidermis under it


@step
def first_line(column: Levels, noise: float, size: Lengths) -> int:
    """Return the depth of the first strong reflection that is no mirror image, or -1."""
    below = first_peak(column, size.mirror_zone, noise, size)
    top = size.zero_delay + size.half_line
    near = peak_between(column, top, size.mirror_zone + size.half_line)
    floor = mean_between(column, len(column) - size.valley, len(column))
    brightest = column[peak_between(column, size.mirror_zone, len(column))]
    stands_out = column[near] - floor > max(
        _MIRROR_SHARE * (brightest - floor), _ABOVE_NOISE * noise
    )
    if stands_out and near > top:
        return peak_between(column, near, near + size.surface)
    return below


@step
def free_surface(column: Levels, line: int, floor: float, size: Lengths) -> int:
    """Return `line` if it is the surface, or 0 if the surface lies above the volume."""
    top = size.zero_delay + size.half_line
    if line - size.surface < size.mirror_zone:
        above = mean_between(column, top, line - size.surface)
    else:
        above = mean_between(column, size.mirror_zone - size.surface, line - size.surface)
    buried = above - floor > 0.3 * (column[line] - floor)
    return 0 if buried and not _is_line(column, line, floor, size) else line


@step
def air_above(column: Levels, line: int, floor: float, noise: float, size: Lengths) -> float:
    """Return the level of nothing, which a faulty A-scan raises for its whole column."""
    bottom = max(floor, mean_between(column, len(column) - 2 * size.valley, len(column)))
    start = max(line - size.surface - 2 * size.valley, size.mirror_zone)
    if line - size.surface - start < size.surface:
        return min(bottom, floor + 2 * noise) if line > len(column) // 2 else bottom
    return min(mean_between(column, start, line - size.surface), bottom + 2 * noise)


@step
def tissue_below(column: Levels, outer: int, size: Lengths) -> float:
    """Return the mean of the brightest stretch under the surface. Glass alone has none."""
    brightest = -np.inf
    stretch = 2 * size.valley
    for start in range(outer + size.surface, min(outer + size.thickest, len(column)), stretch):
        brightest = max(brightest, mean_between(column, start, start + stretch))
    return brightest


@step
def exact_depth(column: Levels, peak: int, glass: int, air: float, size: Lengths) -> float:
    """Return the centre of the reflection near `peak`, leaving out the glass above it."""
    reach = size.surface // 2 + 1
    start = peak - reach if peak <= glass else max(peak - reach, (glass + peak + 1) // 2)
    peak = peak_between(column, max(start, peak - size.half_line), peak + size.half_line + 1)
    level = air + 0.65 * (column[peak] - air)
    return centre_of_peak(column, peak, start, peak + reach + 1, level)


@step
def first_peak(column: Levels, start: int, noise: float, size: Lengths) -> int:
    strong = _STRONG_RISE * greatest_rise(column, start, size.surface)
    edge = first_rise(column, start, size.surface, max(strong, _ABOVE_NOISE * noise))
    return peak_between(column, edge, edge + size.surface + 1) if edge >= 0 else -1


@step
def _is_line(column: Levels, peak: int, air: float, size: Lengths) -> bool:
    start = peak + size.surface // 2 + 1
    under = mean_between(column, start, start + size.surface) - air
    return column[peak] - air > _LINE_OVER_TISSUE * under
