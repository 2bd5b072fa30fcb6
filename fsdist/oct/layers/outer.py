"""The outer layer in one column: where air ends and skin begins.

Every test compares levels of the column with each other or with the noise, so that gain and
offset do not matter.
"""

import numpy as np

from fsdist.oct.compiled import Indices, Levels, Map, step
from fsdist.oct.layers.ascans import (
    centre_of_peak,
    first_rise,
    greatest,
    greatest_rise,
    mean_between,
    median_of_five,
    peak_between,
)
from fsdist.oct.layers.lengths import Lengths

_STRONG_RISE = 0.3  # as a share of the column's greatest
_ABOVE_NOISE = 3.0  # deviations
_CLEARLY = 5.0  # deviations
_MIRROR_SHARE = 0.85  # a mirror image is dimmer than this share of the brightest line
_LINE_OVER_TISSUE = 1.9  # a surface is so much brighter than the epidermis under it
# What lies above a reflection, as a share of it, is air below the first and tissue above the rest.
_CLEAR_AIR = 0.04
_BURIED_EDGE = 0.1
_BURIED_LINE = 0.22


@step
def first_line(column: Levels, floor: float, noise: float, size: Lengths) -> int:
    """Return the depth of the first strong reflection that is no mirror image.

    It is 0 if the volume begins inside the skin, and -1 if nothing reflects.
    """
    floor = max(floor, mean_between(column, len(column) - size.valley, len(column)))
    below = first_peak(column, size.mirror_zone, noise, size)
    height, above, under = 0.0, np.inf, np.inf
    if below >= 0:
        height, under = column[below] - floor, _just_under(column, below, size) - floor
        stop = max(below - size.surface, size.zero_delay + 1)
        wide = mean_between(column, max(stop - size.valley, size.zero_delay), stop)
        above = min(wide, mean_between(column, stop - size.surface, stop)) - floor - noise
    is_line = height - above > _LINE_OVER_TISSUE * (under - above)

    top = size.zero_delay + size.half_line
    near = peak_between(column, top, size.mirror_zone + size.half_line)
    glare = column[near] - floor
    if (
        near > top
        and glare > _MIRROR_SHARE * (greatest(column, size.mirror_zone) - floor)
        and column[near] - _just_under(column, near + size.surface // 2, size) > _CLEARLY * noise
        and not (is_line and above < _CLEAR_AIR * height and height > glare / 2)
    ):
        return peak_between(column, near, near + size.surface)

    # The mirror zone is too bright to show air, so a line just under it is taken on trust.
    if below < size.mirror_zone + size.surface or height - above < 2 * _CLEARLY * noise:
        return below
    if is_line:
        # Noise that fades with depth is no tissue: the epidermis would be brighter still.
        deeper = _just_under(column, below + size.valley, size) - floor
        return 0 if above > _BURIED_LINE * height and deeper < above + 3 * noise else below
    return 0 if above > _BURIED_EDGE * height else below


@step
def pick_in_air(
    columns: Levels,
    first: Indices,
    floor: float,
    size: Lengths,
    air: Map,
    outer: Indices,
) -> None:
    """Pick the skin in each column, or -1, and the level of air there."""
    for x in range(len(columns)):
        air[x], outer[x] = floor, first[x]
        if first[x] >= 0:
            air[x] = air_above(columns[x], first[x], floor, size)


@step
def mend_strays(columns: Levels, size: Lengths, outer: Indices, course: Indices) -> None:
    """Search again where a pick strays from its neighbours, whose median goes to `course`."""
    for x in range(len(outer)):
        a, b = _mirrored(outer, x - 2), _mirrored(outer, x - 1)
        c, d = _mirrored(outer, x + 1), _mirrored(outer, x + 2)
        course[x] = median_of_five(a, b, c, d, outer[x])
    reach = size.surface // 2
    for x in range(len(outer)):
        if course[x] < 0:
            outer[x] = -1
        elif abs(outer[x] - course[x]) > size.valley or outer[x] < 0:
            outer[x] = peak_between(columns[x], course[x] - reach, course[x] + reach + 1)


@step
def air_above(column: Levels, line: int, floor: float, size: Lengths) -> float:
    """Return the level of nothing, which fades with depth and which a faulty A-scan raises."""
    start = max(line - size.surface - 2 * size.valley, size.mirror_zone)
    if line - size.surface - start >= size.surface:
        return mean_between(column, start, line - size.surface)
    return max(floor, mean_between(column, len(column) - 2 * size.valley, len(column)))


@step
def tissue_below(column: Levels, outer: int, size: Lengths) -> float:
    """Return the mean of the brightest stretch under the surface. Glass alone has none."""
    brightest = -np.inf
    stretch = 2 * size.valley
    top = max(outer + size.surface, size.mirror_zone + size.half_line)
    for start in range(top, min(outer + size.thickest, len(column)), stretch):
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
def _just_under(column: Levels, peak: int, size: Lengths) -> float:
    start = min(peak + size.surface // 2 + 1, len(column) - 1)
    return mean_between(column, start, start + size.surface)


@step
def _mirrored(picks: Indices, x: int) -> int:
    last = len(picks) - 1
    return picks[max(last - abs(last - abs(x)), 0)]
