"""The finger's sideways jumps, from how the skin's pattern changes from one B-scan to the next.

A steady finger's pattern changes little, and drifts at the even pace of its oblique ridges. A
jump is a pair of B-scans that match far better at another shift than their neighbours do. A jump
along y matches at no shift, and shows as a pair that differs far more than its neighbours.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fsdist.oct.compiled import Indices, kernel, step, uint
from fsdist.oct.filters import Map, resampling
from fsdist.oct.layers.ascans import SIDE
from fsdist.oct.motion.rows import Rows

_USUAL_PERIOD_UM = 480
_SHAPE_UM = 200  # a blur of this deviation along x keeps the finger's shape, and little of ridges
_SPECKLE_UM = 35  # the same that keeps the ridges, and less of the speckle
_STILLEST = 0.05  # of its size: the least change that a cue is credited with
_FARTHEST_UM = 1000
_LEAST_WIDTH_UM = 1000  # two ridges; on less skin, any shift may match
_LEAST_WIDTH = 0.3  # of the widest B-scan; at the ends of the finger, its outline changes fast
_CLIP = 2.2  # in mean absolute values
_AROUND = 9  # pairs on each side, which tell the usual drift and mismatch
_HIGH_RANK = 15  # among those 19: a typical one of the third that spans two bands, and differs more
_PARTS = 4  # of a column, to which shifts are found
# Mismatches are mean squares, and 1 between unrelated B-scans.
_BETTER = 1.45  # how much better a shift must match; chance gives up to about this
_WORSE = 1.8  # the same for a pair's mismatch against that of the pairs around
_LEAST_CHANGE = 0.02  # the drift of ridges varies by this much
_LEAST_BREAK = 0.05  # a crease along x does this much
_FAR_GAIN = 0.3  # more for the farthest shift, which may only have left a flaw at the edge out
_NOISE = 0.7  # B-scans that match no better than this at any shift hold no pattern
_LASTING = 0.5  # of a sudden mismatch must remain one B-scan further out on each side
_UNEVEN = 1.4  # times the mean of the pairs around; with less, no jump would be found
_RESTLESS_MISMATCH = 0.35  # on average; with more, every B-scan may have jumped
_NEAR = ((1, -1), (1, 0), (1, 1), (2, 0), (3, 0))  # how many B-scans on, and at what shift
_ENDS = 6  # B-scans
_RESTLESS = 4  # shifts
_EXPLAINED = 0.1  # a change of drift that explains less of the mismatch is noise, and fades out
_SLACK = 0.1  # keeps a ratio of mismatches near 1 where both are slight
_JERK_UM = 50  # along y, to either side: a jerk may take a few B-scans
_SLIDE_UM = 240  # oblique ridges drift too, but at the same pace for longer than this


class Sideways(NamedTuple):
    """The curves have a value in µm for each B-scan, for its move since the one before."""

    shifts: Map  # along x, where a shift makes them match
    jumps: Map  # the size of any jump, which is an estimate where no shift matches
    slide_um: float
    continuity: float  # how well B-scans match, against columns and B-scans further apart


def find_sideways(bscans: Rows, row_um: float, column_um: float) -> Sideways:
    """Follow the patterns of the B-scans that show enough skin."""
    count, _, columns = bscans.patterns.shape
    widths = bscans.skin @ np.ones(columns, np.float32)
    least = max(_LEAST_WIDTH * widths.max(initial=0), _LEAST_WIDTH_UM / column_um, 8)
    rows = np.flatnonzero(widths >= least)
    shifts = jumps = np.zeros(count, np.float32)
    if len(rows) <= 2 * _AROUND + 3:
        return Sideways(shifts, jumps, np.nan, np.nan)

    farthest = min(round(_FARTHEST_UM / column_um), columns // 3)
    blur = resampling(columns, columns, _SHAPE_UM / column_um).T
    shapes = (bscans.patterns.reshape(-1, columns) @ blur).reshape(bscans.patterns.shape)
    patterns = np.empty((len(rows), shapes.shape[1], columns + farthest), np.float32)
    beside = min(math.exp(-0.5 * (column_um / _SPECKLE_UM) ** 2), 0.5)
    along_x = _weigh(*bscans[:2], shapes, bscans.skin @ blur, rows, beside, patterns)
    patterns = patterns.reshape(len(rows), -1)

    near = np.empty((len(_NEAR) + 1, len(rows) - 1), np.float32)
    span = max(1, round(_SLIDE_UM / row_um))
    slide, mean, in_bands, uneven = _survey(patterns, rows, span, near)
    if uneven or mean > _RESTLESS_MISMATCH:
        shifts, jumps = np.zeros((2, count), np.float32)
        shifts[rows[1:]], jumps[rows[1:]] = _search(
            patterns, near, rows, farthest, row_um, column_um
        )
    # Ridges along x move on between B-scans that lie far apart.
    allowed = math.cos(2 * math.pi * min(row_um / _USUAL_PERIOD_UM, 0.2))
    of_speckle = 2 * beside / (1 + 2 * beside**2)  # what smoothing it gives by itself
    of_skin = max(along_x - of_speckle, 0) / (1 - of_speckle)
    against_x = (1 - mean + _SLACK) / (of_skin * allowed + _SLACK)
    return Sideways(shifts, jumps, slide * column_um, max(min(against_x, in_bands, 1), 0))


def _search(
    patterns: Map, near: Map, rows: Indices, farthest: int, row_um: float, column_um: float
) -> tuple[Map, Map]:
    """Return the shift and the jump between each B-scan and the next."""
    _, to_next, _, _, to_fourth, strength = near
    mismatch = np.empty((len(strength), 2 * farthest + 1), np.float32)
    _mismatches(patterns, farthest, mismatch)
    # Across B-scans that are left out, the pattern has moved on by itself.
    adjacent = np.diff(rows) == 1
    shifts = _sudden_shifts(mismatch / strength[:, None]) * adjacent * column_um
    breaks = np.pad(_breaks(to_next[1:-1], to_fourth[:-2]), 1) * adjacent
    # A band whose layers were misplaced differs at both its ends.
    misplaced = np.flatnonzero(breaks[:-SIDE] * breaks[SIDE:] * (rows[1:-SIDE] % SIDE == 0))
    breaks[misplaced] = breaks[misplaced + SIDE] = 0

    jerk = np.ones(min(2 * max(SIDE, round(_JERK_UM / row_um)) + 1, len(shifts)))
    shifted, broken = (np.abs(np.convolve(each, jerk, "same")) for each in (shifts, breaks))
    # One B-scan or band out of place does no harm, but many do.
    restless = np.count_nonzero(shifts) > _RESTLESS
    jumps = np.maximum(np.maximum(shifted, restless * np.abs(shifts)), broken)
    jumps[:_ENDS] = jumps[-_ENDS:] = 0  # these part no skin from the rest
    return shifts, jumps * ((shifts != 0) | (breaks != 0))


def _sudden_shifts(mismatch: Map) -> Map:
    """Return in columns how far each pair's best shift is from the usual, if it matches better."""
    fine, pairs = mismatch @ _finer(mismatch.shape[1]), np.arange(len(mismatch))
    middle = fine.shape[1] // 2
    # Of shifts that match alike, as whole periods of straight ridges do, the least is taken.
    distance = np.abs(np.arange(-middle, middle + 1, dtype=np.float32)) / middle
    best = ((fine + 0.05) * (1 + 0.5 * distance)).argmin(axis=1)
    least, usual = fine[pairs, best], _nearby(best, _AROUND)
    expected = np.minimum(fine[pairs, usual], fine[:, middle])
    typical = _nearby(least, _AROUND)
    sudden = (
        expected
        > _BETTER * np.maximum(least, typical) + _LEAST_CHANGE + _FAR_GAIN * distance[best] ** 2
    ) & (typical < _NOISE)
    return (best - usual) * sudden / _PARTS


def _breaks(to_next: Map, to_fourth: Map) -> Map:
    """Return in µm the move that would explain each sudden mismatch that lasts."""
    usual = _nearby(to_next, _HIGH_RANK)
    # One odd B-scan differs from both its neighbours, but they agree with each other.
    lasts = to_fourth - _nearby(to_fourth, _AROUND) > _LASTING * (to_next - usual)
    sudden = lasts & (to_next > _WORSE * usual + _LEAST_BREAK)
    lost = np.minimum(sudden * (to_next - usual) / np.maximum(1 - usual, 0.1), 2)
    # The move across the ridges that loses so much correlation, times pi/2 as it may head any way.
    return np.arccos(1 - lost) * _USUAL_PERIOD_UM / 4


def _nearby(values: np.ndarray, rank: int) -> np.ndarray:
    """Return the value of a rank among those around each."""
    return np.sort(values[_windows(len(values))], axis=1)[:, rank]


@lru_cache(maxsize=16)
def _windows(count: int) -> np.ndarray:
    first = np.clip(np.arange(count) - _AROUND, 0, count - 2 * _AROUND - 1)
    return first[:, None] + np.arange(2 * _AROUND + 1)


@lru_cache(maxsize=16)
def _finer(count: int) -> Map:
    """Return the matrix that interpolates a curve at `_PARTS` places a step, by a cubic."""
    t = np.abs(np.arange(_PARTS * (count - 1) + 1) / _PARTS - np.arange(count)[:, None])
    weights = np.where(t < 1, (1.5 * t - 2.5) * t**2 + 1, -0.5 * (t - 1) * (t - 2) ** 2 * (t < 2))
    return (weights / weights.sum(axis=0)).astype(np.float32)


@kernel
def _weigh(
    cues: Map, skin: Map, shapes: Map, cover: Map, rows: Indices, beside: float, out: Map
) -> float:
    """Keep each cue's ridges, and divide them by their usual change from one B-scan to the next.

    So a noisy cue counts for little. `out` gets NaN off the skin and in its spare columns.
    Returns the correlation of neighbouring columns.
    """
    columns, side = cues.shape[2], np.float32(beside)
    line, nothing = np.zeros(columns + 2, np.float32), np.float32(0)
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
            power, product = power + squares, product + products
        count += area
    scale = np.float32(np.sqrt(count / (2 * power + 1e-9)))
    for row in range(len(rows)):
        for cue in range(cues.shape[1]):
            for x in range(columns):
                on_skin = skin[rows[row], x]
                out[row, cue, x] = out[row, cue, x] * scale if on_skin else np.float32(np.nan)
            for x in range(out.shape[2] - columns):
                out[row, cue, uint(columns + x)] = np.nan
    return product / (power + 1e-9)


@kernel
def _survey(patterns: Map, rows: Indices, span: int, near: Map) -> tuple[float, float, float, bool]:
    """Fill `near` with each B-scan's mismatches of `_NEAR`, and last with its pattern's strength.

    Returns the largest slide in columns, the mean mismatch with the next B-scan, that with the
    next but one as a multiple of it, and whether any stands out enough for a search.
    """
    pairs = len(rows) - 1
    total = adjacent = to_next = to_third = 0.0
    for y in range(pairs):
        # Where the pattern is stronger than usual, so is its change.
        strength = near[-1, y] = max(_power(patterns[y]) + _power(patterns[y + 1]), 1)
        for index in range(len(_NEAR)):
            apart, shift = _NEAR[index]
            near[index, y] = (
                _mismatch(patterns[y], patterns[min(y + apart, pairs)], shift) / strength
            )
        if rows[y + 1] - rows[y] == 1:
            total, adjacent = total + near[1, y], adjacent + 1
        # The B-scans of a band were read along one guide, which makes them more alike.
        if rows[y] % SIDE == 0:
            to_next, to_third = to_next + near[1, y] + _SLACK, to_third + near[3, y] + _SLACK
    slide, uneven = 0.0, False
    for y in range(pairs):
        first = min(max(y - _AROUND, 0), pairs - 2 * _AROUND - 1)
        usual = _mean(near[1, first : first + 2 * _AROUND + 1])
        uneven |= near[1, y] > _UNEVEN * usual + _LEAST_CHANGE
        if span <= y < pairs - span and rows[y + span] - rows[y - span] == 2 * span:
            slide = max(slide, span * _change_of_drift(near, y, span))
    return slide, total / adjacent if adjacent else 1, (to_third + 1e-9) / (to_next + 1e-9), uneven


@step
def _change_of_drift(near: Map, y: int, span: int) -> float:
    """Compare the drift in the `span` B-scans from `y` with that in those before."""
    before, firm_before = _drift(near, y - span, y)
    after, firm_after = _drift(near, y, y + span)
    # Ridges that run nearly along x drift fast, and a slight bend changes that pace by much.
    change = max(abs(after - before) - min(abs(before), abs(after)), 0.0)
    return change * min(change**2 * min(firm_before, firm_after) / _EXPLAINED, 1.0)


@step
def _drift(near: Map, start: int, stop: int) -> tuple[float, float]:
    """Return the vertex of the parabola through the mismatches, and its curvature against them."""
    left, right = _mean(near[0, start:stop]), _mean(near[2, start:stop])
    here = _mean(near[1, start:stop])
    bend = max(left + right - 2 * here, 0.1 * here + 1e-9)
    return (left - right) / (2 * bend), bend / (2 * here + _LEAST_CHANGE)


@kernel
def _mismatches(patterns: Map, farthest: int, out: Map) -> None:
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
