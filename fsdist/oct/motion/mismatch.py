"""The loops that compare the patterns of nearby B-scans.

A mismatch is a mean squared difference: 0 between equal patterns, and 1 between unrelated ones.
"""

import numpy as np

from fsdist.oct.compiled import Indices, Map, lean_kernel, step, uint
from fsdist.oct.layers.ascans import SIDE

AROUND = 9  # pairs on each side, which tell the usual drift and mismatch
LEAST_CHANGE = 0.02  # the drift of ridges varies by this much
SLACK = 0.1  # keeps a ratio of mismatches near 1 where both are slight
NEAR = ((1, -1), (1, 0), (1, 1), (2, 0), (3, 0))  # how many B-scans on, and at what shift
_STILLEST = 0.05  # of its size: the least change that a cue is credited with
_CLIP = 2.2  # in mean absolute values
_UNEVEN = 1.4  # times the mean of the pairs around; with less, no jump would be found
_EXPLAINED = 0.1  # a change of drift that explains less of the mismatch is noise, and fades out


@lean_kernel
def weigh_cues(
    cues: Map, skin: Map, shapes: Map, cover: Map, rows: Indices, beside: float, line: Map, out: Map
) -> float:
    """Keep each cue's ridges, and divide them by their usual change from one B-scan to the next.

    So a noisy cue counts for little. `out` gets NaN off the skin and in its spare columns.
    `line` is zeros, two more than the columns. Returns the correlation of neighbouring columns.
    """
    columns, side = cues.shape[2], np.float32(beside)
    nothing = np.float32(0)
    count = power = product = 0.0
    for cue in range(cues.shape[1]):
        size = change = area = np.float32(1e-30)
        for row in range(len(rows)):
            y, before = rows[row], max(row - 1, 0)
            for x in range(columns):
                wave = cues[y, cue, x] - shapes[y, cue, x] / cover[y, x]
                line[x + 1] = wave if skin[y, x] else nothing
            for x in range(columns):
                out[row, cue, x] = (line[x + 1] + side * (line[x] + line[x + 2])) * skin[y, x]
            for x in range(columns):
                size, area = size + abs(out[row, cue, x]), area + skin[y, x]
                both = skin[y, x] * skin[rows[before], x]
                change += abs(out[row, cue, x] - out[before, cue, x]) * both
        scale = area / (change + np.float32(_STILLEST) * size)
        limit = np.float32(_CLIP) * size / area
        for row in range(len(rows)):
            squares = products = nothing
            for x in range(columns):
                out[row, cue, x] = min(max(out[row, cue, x], -limit), limit) * scale
            for x in range(columns - 1):
                squares += out[row, cue, x] * out[row, cue, x]
                products += out[row, cue, x] * out[row, cue, x + 1]
            power, product = power + float(squares), product + float(products)
        count += float(area)
    scale = np.float32(np.sqrt(count / (2 * power + 1e-9)))
    for row in range(len(rows)):
        for cue in range(cues.shape[1]):
            for x in range(columns):
                on_skin = skin[rows[row], x]
                out[row, cue, x] = out[row, cue, x] * scale if on_skin else np.float32(np.nan)
            for x in range(out.shape[2] - columns):
                out[row, cue, uint(columns + x)] = np.nan
    return product / (power + 1e-9)


@lean_kernel
def survey(patterns: Map, rows: Indices, span: int, near: Map) -> tuple[float, float, float, bool]:
    """Fill `near` with each B-scan's mismatches of `NEAR`, and last with its pattern's strength.

    Returns the largest slide in columns, the mean mismatch with the next B-scan, that with the
    next but one as a multiple of it, and whether any stands out enough for a search.
    """
    pairs = len(rows) - 1
    total = adjacent = to_next = to_third = 0.0
    for y in range(pairs):
        # Where the pattern is stronger than usual, so is its change.
        strength = near[-1, y] = max(_power(patterns[y]) + _power(patterns[y + 1]), 1)
        for index in range(len(NEAR)):
            apart, shift = NEAR[index]
            near[index, y] = (
                _mismatch(patterns[y], patterns[min(y + apart, pairs)], shift) / strength
            )
        if rows[y + 1] - rows[y] == 1:
            total, adjacent = total + near[1, y], adjacent + 1
        # The B-scans of a band were read along one guide, which makes them more alike.
        if rows[y] % SIDE == 0:
            to_next, to_third = to_next + near[1, y] + SLACK, to_third + near[3, y] + SLACK
    slide, uneven = 0.0, False
    for y in range(pairs):
        first = min(max(y - AROUND, 0), pairs - 2 * AROUND - 1)
        usual = _mean(near[1, first : first + 2 * AROUND + 1])
        uneven |= near[1, y] > _UNEVEN * usual + LEAST_CHANGE
        if span <= y < pairs - span and rows[y + span] - rows[y - span] == 2 * span:
            slide = max(slide, span * _change_of_drift(near, y, span))
    return slide, total / adjacent if adjacent else 1, (to_third + 1e-9) / (to_next + 1e-9), uneven


@step
def _change_of_drift(near: Map, y: int, span: int) -> float:
    """Compare the drift in the `span` B-scans from `y` with that in those before."""
    before, firm_before = _drift(near, y - span, y)
    after, firm_after = _drift(near, y, y + span)
    # Ridges that run nearly along x drift fast, and a slight bend changes that pace by much.
    change = max(abs(after - before) - 2 * min(abs(before), abs(after)), 0.0)
    return change * min(change**2 * min(firm_before, firm_after) / _EXPLAINED, 1.0)


@step
def _drift(near: Map, start: int, stop: int) -> tuple[float, float]:
    """Return the vertex of the parabola through the mismatches, and its curvature against them."""
    left, right = _mean(near[0, start:stop]), _mean(near[2, start:stop])
    here = _mean(near[1, start:stop])
    bend = max(left + right - 2 * here, 0.1 * here + 1e-9)
    return (left - right) / (2 * bend), bend / (2 * here + LEAST_CHANGE)


@lean_kernel
def at_each_shift(patterns: Map, farthest: int, out: Map) -> None:
    """Fill `out` with each B-scan's mismatch with the next, at each shift of that."""
    for y in range(len(out)):
        for shift in range(-farthest, farthest + 1):
            out[y, shift + farthest] = _mismatch(patterns[y], patterns[y + 1], shift)


@step
def _mismatch(first: Map, second: Map, shift: int) -> float:
    """Return the mean squared difference where both are known, with the second shifted back."""
    total = count = np.float32(0)
    here, there = uint(max(-shift, 0)), uint(max(shift, 0))
    for x in range(len(first) - abs(shift)):
        off = first[here + uint(x)] - second[there + uint(x)]
        total += off * off if off == off else np.float32(0)
        count += np.float32(off == off)
    return float(total / count) if count else 1.0


@step
def _power(pattern: Map) -> float:
    total = count = np.float32(0)
    for x in range(len(pattern)):
        known = pattern[x] == pattern[x]
        total += pattern[x] * pattern[x] if known else np.float32(0)
        count += np.float32(known)
    return float(total / count)


@step
def _mean(values: Map) -> float:
    total = 0.0
    for index in range(len(values)):
        total += values[index]
    return total / len(values)
