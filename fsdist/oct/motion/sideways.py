"""The finger's sideways jumps, from how the skin's pattern changes from one B-scan to the next.

A steady finger's pattern changes little, and drifts at the even pace of its oblique ridges. A
jump is a pair of B-scans that match far better at another shift than their neighbours do. A jump
along y matches at no shift, and shows as a pair that differs far more than its neighbours.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fsdist.oct.compiled import kernel
from fsdist.oct.filters import Map, resampling, smoothing
from fsdist.oct.layers.ascans import SIDE

_USUAL_PERIOD_UM = 480
_SHAPE_UM = 200  # a blur of this deviation along x keeps the finger's shape, and little of ridges
_SPECKLE_UM = 35  # the same that keeps the ridges, and less of the speckle
_NEARBY_UM = 500  # the deviation over which the usual change of a place is taken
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


def find_sideways(cues: Map, row_um: float, column_um: float) -> Sideways:
    """Follow the patterns in maps with axes (B-scan, cue, column), which are NaN off the skin."""
    known = cues == cues
    widths = np.count_nonzero(known[:, 0], axis=1)
    least = max(_LEAST_WIDTH * widths.max(initial=0), _LEAST_WIDTH_UM / column_um, 8)
    rows = np.flatnonzero(widths >= least)
    # Across B-scans that are left out, the pattern has moved on by itself.
    adjacent = np.diff(rows) == 1
    shifts, breaks = np.zeros((2, len(cues)), np.float32)
    if adjacent.sum() <= 2 * _AROUND + 2:
        return Sideways(shifts, breaks, np.nan, np.nan)
    farthest = min(round(_FARTHEST_UM / column_um), cues.shape[2] // 3)
    patterns, along_x = _patterns(cues[rows], known[rows], row_um, column_um, farthest)
    mismatch = _mismatches(patterns, 1, farthest)
    # Where the pattern is stronger than usual, so is its change.
    strength = np.maximum(mismatch.mean(axis=1), 1)
    mismatch /= strength[:, None]
    to_next = mismatch[:, farthest]
    shifts[rows[1:]] = _sudden_shifts(mismatch) * adjacent * column_um
    breaks[rows[2:-1]] = (
        _breaks(to_next, _mismatches(patterns, 3, 0)[:, 0] / strength[1:-1]) * adjacent[1:-1]
    )

    # A band whose layers were misplaced differs at both its ends.
    misplaced = np.flatnonzero(breaks[:-SIDE:SIDE] * breaks[SIDE::SIDE])
    breaks[SIDE * misplaced] = breaks[SIDE * misplaced + SIDE] = 0
    jerk = np.ones(min(2 * max(SIDE, round(_JERK_UM / row_um)) + 1, len(shifts)))
    shifted, broken = (np.abs(np.convolve(each, jerk, "same")) for each in (shifts, breaks))
    # One B-scan or band out of place does no harm, but many do.
    restless = np.count_nonzero(shifts) > _RESTLESS
    jumps = np.maximum(np.maximum(shifted, restless * np.abs(shifts)), broken)
    jumps *= (shifts != 0) | (breaks != 0)
    jumps[: rows[_ENDS]] = jumps[rows[-_ENDS] :] = 0  # these part no skin from the rest

    # Ridges along x move on between B-scans that lie far apart.
    allowed = np.cos(2 * np.pi * min(row_um / _USUAL_PERIOD_UM, 0.2))
    # The B-scans of a band were read along one guide, which makes them more alike.
    first = rows[:-2] % SIDE == 0
    near, further = to_next[:-1] @ first, _mismatches(patterns, 2, 0)[:, 0] / strength[:-1] @ first
    continuity = min(
        (1 - to_next[adjacent].mean() + _SLACK) / (max(along_x, 0) * allowed + _SLACK),
        (further + _SLACK * first.sum()) / (near + _SLACK * first.sum() + 1e-9),
    )
    around = mismatch[:, farthest - 1 : farthest + 2] * adjacent[:, None]
    slide = _largest_slide(around, max(1, round(_SLIDE_UM / row_um))) * column_um
    return Sideways(shifts, jumps, slide, float(np.clip(continuity, 0, 1)))


def _patterns(
    cues: Map, known: np.ndarray, row_um: float, column_um: float, gap: int
) -> tuple[Map, float]:
    """Put each B-scan's cues end to end, with NaN between. Also return next columns' correlation.

    Each place in each cue is divided by its usual change from one B-scan to the next, so that
    noisy ones count for little.
    """
    rows, _, columns = cues.shape
    weight = known.astype(np.float32).reshape(-1, columns)
    waves = np.where(known, cues, 0).reshape(-1, columns)
    down, up = smoothing(columns, _SHAPE_UM / column_um)
    waves = (waves - waves @ down.T / (weight @ down.T + 1e-9) @ up.T) * weight
    waves = waves @ resampling(columns, columns, _SPECKLE_UM / column_um).T * weight

    waves, weight = waves.reshape(cues.shape), weight.reshape(cues.shape)
    both = weight[1:] * weight[:-1]
    down_y, up_y = smoothing(rows - 1, _NEARBY_UM / row_um)
    change, count = (
        (down_y @ each.reshape(rows - 1, -1)).reshape(len(down_y), -1, columns) @ down.T
        for each in (np.abs(waves[1:] - waves[:-1]) * both, both)
    )
    typical = change.sum(axis=(0, 2), keepdims=True) / count.sum(axis=(0, 2), keepdims=True)
    scale = (count + 0.01) / (change + typical * (0.2 * count + 0.01) + 1e-30) @ up.T
    scale = (up_y @ scale.reshape(len(scale), -1)).reshape(both.shape)
    waves[1:] *= scale
    waves[0] *= scale[0]

    total = weight.sum()
    limit = _CLIP * np.abs(waves).sum(axis=(0, 2), keepdims=True) * cues.shape[1] / total
    flat = np.clip(waves, -limit, limit, out=waves).ravel()
    power = flat @ flat + 1e-9
    patterns = np.full((*cues.shape[:2], columns + gap), np.nan, np.float32)
    np.multiply(waves, np.sqrt(total / (2 * power)), out=patterns[..., :columns], where=known)
    return patterns.reshape(rows, -1), float(flat[1:] @ flat[:-1] / power)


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
    to_next = to_next[1:-1]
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


def _largest_slide(around: Map, span: int) -> float:
    """Return how much further the pattern drifts in `span` B-scans than in the `span` before.

    The drift is the vertex of the parabola through the mismatches at shifts of -1, 0 and 1.
    """
    if len(around) <= 2 * span:
        return np.nan
    sums = np.cumsum(around, axis=0)
    left, here, right = (sums[span:] - sums[:-span]).T
    bend = np.maximum(left + right - 2 * here, 0.1 * here + 1e-9)
    drift = (left - right) / (2 * bend)
    before, after = drift[:-span], drift[span:]
    # Ridges that run nearly along x drift fast, and a slight bend changes that pace by much.
    change = np.maximum(np.abs(after - before) - np.minimum(np.abs(before), np.abs(after)), 0)
    firmness = bend / (2 * here + _LEAST_CHANGE * span)
    explained = change**2 * np.minimum(firmness[span:], firmness[:-span])
    return float(span * np.max(change * np.minimum(explained / _EXPLAINED, 1)))


@kernel
def _mismatches(patterns: Map, apart: int, farthest: int) -> Map:
    """Return the mean squared difference of each row from a later one, at each shift of that."""
    rows, length = patterns.shape
    found = np.empty((rows - apart, 2 * farthest + 1), np.float32)
    for y in range(rows - apart):
        for shift in range(-farthest, farthest + 1):
            total = count = np.float32(0)
            here, there = np.uintp(max(-shift, 0)), np.uintp(max(shift, 0))
            for x in range(length - farthest):
                off = patterns[y, here + np.uintp(x)] - patterns[y + apart, there + np.uintp(x)]
                total += off * off if off == off else np.float32(0)
                count += np.float32(off == off)
            found[y, shift + farthest] = total / count if count else 1
    return found
