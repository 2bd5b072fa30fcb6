"""The outer layer under a cover glass, in one band.

In each column the skin is at the glass, in a valley just under it, or beyond a gap of air. A
clear epidermis looks much like such a gap, so one column cannot always tell. But skin leaves
the glass gradually, and the best path along x through the three choices settles it.
"""

import numpy as np

from fsdist.oct.compiled import Indices, Levels, Map, step
from fsdist.oct.layers.ascans import greatest_rise, lower_quartile, mean_between, peak_between
from fsdist.oct.layers.lengths import Lengths
from fsdist.oct.layers.outer import air_above, first_peak

CHOICES = 3
_RULED_OUT = -100.0
_BIAS = 0.3
_GAP_WEIGHT = 2.0
_DIP_WEIGHT = 0.5  # the lines on both sides of a valley's gap shine into it
_BRIGHTNESS_WEIGHT = 0.7
_AIR_WEIGHT = 2.0
_HAZE = 0.04  # the tails of the lines around a gap of air, as a share of the lower one
_INNER_RISE = 0.15  # as a share of the outer layer
_CHANCE = 4.5  # deviations; the greatest rise that noise gives in an A-scan
_STEP_COST = 1.5  # for each `Lengths.surface` that a step is steeper than skin
_GAP_FOR_A_STEEPER_STEP = 8  # a finger curves away faster, the further it is from the glass
_DEAREST_STEP = 10.0
_STEP_INTO_VIEW = 1.0  # where nothing is under the glass, skin may come into view at any depth
_SAMPLED_WIDTHS = 32


@step
def pick_under_glass(
    columns: Levels,
    glass: Indices,
    floor: float,
    noise: float,
    size: Lengths,
    paths: Indices,
    merits: Map,
    air: Map,
    outer: Indices,
) -> None:
    """Pick the skin in each column, and the level of air there. `glass` snaps to its line."""
    for x in range(len(columns)):
        column = columns[x]
        glass[x] = peak_between(column, glass[x] - size.half_line, glass[x] + size.half_line + 1)
        air[x] = air_above(column, glass[x], floor, size)
        _list_choices(column, glass[x], air[x], noise, size, paths[0, x], merits[x])
    _best_path(paths[0], merits, size, paths[1], outer)


@step
def _list_choices(
    column: Levels,
    glass: int,
    air: float,
    noise: float,
    size: Lengths,
    depths: Indices,
    merits: Map,
) -> None:
    """Give each choice a depth, and a merit that is above 0 if it looks more like skin."""
    depths[0] = depths[1] = depths[2] = glass
    merits[0], merits[1], merits[2] = 0, _RULED_OUT, _RULED_OUT
    dip, last = glass + size.half_line, min(glass + size.valley, len(column) - 1)
    while dip < last and column[dip + 1] <= column[dip]:
        dip += 1
    if dip < last:
        near = peak_between(column, dip, last + 1)
        depths[1] = near = peak_between(column, near, near + size.surface // 2 + 1)
        merits[1] = _merit(column, glass, near, air, _DIP_WEIGHT * (column[dip] - air), noise, size)
    start = glass + size.surface
    far = first_peak(column, start, noise, size)
    if far < 0 or column[far] - air < _CHANCE * noise:
        return
    depths[2] = far
    if far > last:
        blur = size.steepest + (far - glass) // _GAP_FOR_A_STEEPER_STEP
        gap = mean_between(column, start, max(far - size.surface - blur, start + 1)) - air
        merits[2] = _merit(column, glass, far, air, _GAP_WEIGHT * gap, noise, size)
        merits[2] += _beyond_air(column, glass, far, air, gap, noise, size)


@step
def _merit(
    column: Levels, glass: int, peak: int, air: float, gap: float, noise: float, size: Lengths
) -> float:
    """A surface in air has darkness above it, little just under it, and rivals the glass."""
    height = column[peak] - air
    if height <= 2 * noise:
        return _RULED_OUT
    start = min(peak + size.surface, len(column) - 1)
    under = mean_between(column, start, start + size.surface * 3 // 2) - air
    brightness = min(height / max(column[glass] - air, noise), 1.0)
    merit = _BIAS - (max(gap, 0.0) + max(under, 0.0)) / height + _BRIGHTNESS_WEIGHT * brightness
    return min(merit, 2 * brightness - _BIAS if peak - glass <= size.valley else merit)


@step
def _beyond_air(
    column: Levels, glass: int, far: int, air: float, gap: float, noise: float, size: Lengths
) -> float:
    """Unlike the inner layer, far skin has nothing at all above it and another layer under it."""
    height = max(column[far] - air, noise)
    haze = max(gap - noise, 0.0)
    clear = 1 - 2 * haze / (haze + noise + _HAZE * height)
    rise = greatest_rise(column, far + size.thinnest + size.surface, size.surface) - _CHANCE * noise
    layered = min(max(rise / (_INNER_RISE * height), 0.0), 2.0) - 1
    # Steep skin is too blurred to have merit of its own, but a long stretch of pure air tells.
    depth = (far - glass) / size.thickest
    only_air = 0.0 if haze else _AIR_WEIGHT * min(depth, 1.0)
    return _BIAS * (1.5 * clear + layered / 2 + 2 * (depth > 1)) + only_air


@step
def _best_path(depths: Indices, merits: Map, size: Lengths, came: Indices, outer: Indices) -> None:
    """Take the choices with the most merit, less the cost of their steps (Viterbi)."""
    for x in range(1, len(outer)):
        bare = depths[x, 2] == depths[x, 0] or depths[x - 1, 2] == depths[x - 1, 0]
        dearest = _STEP_INTO_VIEW if bare else _DEAREST_STEP
        for now in range(CHOICES):
            best = -np.inf
            for before in range(CHOICES):
                gap = min(depths[x, now], depths[x - 1, before]) - depths[x, 0]
                steepest = size.steepest + max(gap, 0) // _GAP_FOR_A_STEEPER_STEP
                stride = max(abs(depths[x, now] - depths[x - 1, before]) - steepest, 0)
                cost = min(_STEP_COST * stride / size.surface, dearest)
                if merits[x - 1, before] - cost > best:
                    best, came[x, now] = merits[x - 1, before] - cost, before
            merits[x, now] += best
    last, choice = len(outer) - 1, int(np.int64(0))
    for other in range(CHOICES):
        choice = other if merits[last, other] > merits[last, choice] else choice
    for x in range(last, -1, -1):
        outer[x], choice = depths[x, choice], came[x, choice]


@step
def part_from_glass(
    columns: Levels, glass: Indices, air: Map, size: Lengths, work: Map, outer: Map
) -> None:
    """Where skin and glass merge into one line, its extra width is the gap between them."""
    bottoms, widths = work[0], work[1]
    merged = 0
    for x in range(len(outer)):
        bottoms[x] = np.nan
        if outer[x] - glass[x] < size.surface:
            top, bottom = _line_edges(columns[x], glass[x], air[x], size)
            if bottom > outer[x]:
                bottoms[x], widths[merged] = bottom, bottom - top
                merged += 1
    sample = min(merged, _SAMPLED_WIDTHS)
    for index in range(sample):
        widths[index] = widths[index * merged // sample]
    half_width = min(lower_quartile(widths, sample), size.surface) / 2
    for x in range(len(outer)):
        if bottoms[x] >= 0:
            outer[x] = max(bottoms[x] - half_width, 0.0)


@step
def _line_edges(column: Levels, glass: int, air: float, size: Lengths) -> tuple[float, float]:
    """Return where the line at the glass begins and ends, at half its height over the skin."""
    peak = peak_between(column, glass - size.half_line, glass + size.surface // 2 + 1)
    start = min(peak + size.surface + size.half_line, len(column) - 1)
    skin = min(mean_between(column, start, start + size.surface), float(column[peak]))
    level = (column[peak] + max(skin, air)) / 2
    top = bottom = peak
    while top > max(peak - size.surface, 1) and column[top - 1] > level:
        top -= 1
    while bottom < min(peak + size.valley, len(column) - 2) and column[bottom + 1] > level:
        bottom += 1
    above, below = column[max(top - 1, 0)], column[min(bottom + 1, len(column) - 1)]
    return top - _crossing(column[top], above, level), bottom + _crossing(
        column[bottom], below, level
    )


@step
def _crossing(inside: int, outside: int, level: float) -> float:
    return (inside - level) / (inside - outside) if outside <= level < inside else 0.0
