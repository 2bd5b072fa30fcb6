"""The finger's sideways jumps, from how the skin's pattern changes from one B-scan to the next.

A steady finger's pattern changes little, and drifts at the even pace of its oblique ridges. A
jump is a pair of B-scans that match far better at another shift than their neighbours do. A jump
along y matches at no shift, and shows as a pair that differs far more than its neighbours.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fsdist.oct.compiled import Indices
from fsdist.oct.filters import Map, resampling, row_means
from fsdist.oct.layers.ascans import SIDE
from fsdist.oct.motion.mismatch import (
    AROUND,
    LEAST_CHANGE,
    NEAR,
    SLACK,
    at_each_shift,
    survey,
    weigh_cues,
)
from fsdist.oct.motion.rows import Rows

_USUAL_PERIOD_UM = 480
_SHAPE_UM = 200  # a blur of this deviation along x keeps the finger's shape, and little of ridges
_SPECKLE_UM = 35  # the same that keeps the ridges, and less of the speckle
_FARTHEST_UM = 1000
_LEAST_WIDTH_UM = 1000  # two ridges; on less skin, any shift may match
_LEAST_WIDTH = 0.3  # of the widest B-scan; at the ends of the finger, its outline changes fast
_HIGH_RANK = 15  # among those 19: a typical one of the third that spans two bands, and differs more
_PARTS = 4  # of a column, to which shifts are found
# Mismatches are mean squares, and 1 between unrelated B-scans.
_BETTER = 1.55  # how much better a shift must match; chance gives up to about this
_WORSE = 1.8  # the same for a pair's mismatch against that of the pairs around
_LEAST_BREAK = 0.05  # a crease along x does this much
_FAR_GAIN = 0.3  # more for the farthest shift, which may only have left a flaw at the edge out
_NOISE = 0.7  # B-scans that match no better than this at any shift hold no pattern
_LASTING = 0.5  # of a sudden mismatch must remain one B-scan further out on each side
_RESTLESS_MISMATCH = 0.35  # on average; with more, every B-scan may have jumped
_EVERYWHERE = 0.5  # of a jump's mean mismatch
_LASTING_SHIFT = 0.1  # the same for a shift, as a mismatch
_ENDS = 6  # B-scans
_RESTLESS = 4  # shifts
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
    if len(rows) <= 2 * AROUND + 3:
        return Sideways(shifts, jumps, np.nan, np.nan)

    farthest = min(round(_FARTHEST_UM / column_um), columns // 3)
    blur = np.ascontiguousarray(resampling(columns, columns, _SHAPE_UM / column_um).T, np.float32)
    # In a few parts, each is small enough for the quickest way of multiplying matrices.
    shapes = np.reshape(bscans.patterns.reshape(-1, count, columns) @ blur, bscans.patterns.shape)
    patterns = np.empty((len(rows), len(bscans.patterns[0]), columns + farthest), np.float32)
    beside = min(math.exp(-0.5 * (column_um / _SPECKLE_UM) ** 2), 0.5)
    cover, line = bscans.skin @ blur, np.zeros(columns + 2, np.float32)
    along_x = weigh_cues(bscans.patterns, bscans.skin, shapes, cover, rows, beside, line, patterns)

    near = np.empty((len(NEAR) + 1, len(rows) - 1), np.float32)
    span = max(1, round(_SLIDE_UM / row_um))
    slide, mean, in_bands, uneven = survey(patterns.reshape(len(rows), -1), rows, span, near)
    if uneven or mean > _RESTLESS_MISMATCH:
        shifts, jumps = np.zeros((2, count), np.float32)
        shifts[rows[1:]], jumps[rows[1:]] = _search(
            patterns, near, rows, farthest, row_um, column_um
        )
    # Ridges along x move on between B-scans that lie far apart.
    allowed = math.cos(2 * math.pi * min(row_um / _USUAL_PERIOD_UM, 0.2))
    of_speckle = 2 * beside / (1 + 2 * beside**2)  # what smoothing it gives by itself
    of_skin = max(along_x - of_speckle, 0) / (1 - of_speckle)
    against_x = (1 - mean + SLACK) / (of_skin * allowed + SLACK)
    return Sideways(shifts, jumps, slide * column_um, max(min(against_x, in_bands, 1), 0))


def _search(
    patterns: Map, near: Map, rows: Indices, farthest: int, row_um: float, column_um: float
) -> tuple[Map, Map]:
    """Return the shift and the jump between each B-scan and the next."""
    _, to_next, _, _, to_fourth, strength = near
    mismatch = np.empty((len(strength), 2 * farthest + 1), np.float32)
    at_each_shift(patterns.reshape(len(rows), -1), farthest, mismatch)
    # Across B-scans that are left out, the pattern has moved on by itself.
    adjacent = np.diff(rows) == 1
    shifts = _sudden_shifts(mismatch / strength[:, None]) * adjacent * column_um
    breaks = np.pad(_breaks(to_next[1:-1], to_fourth[:-2]), 1) * adjacent
    for pair in np.flatnonzero(breaks).tolist():
        breaks[pair] *= _is_everywhere(patterns[..., :-farthest], pair)
    # A band whose layers were misplaced differs at both its ends.
    misplaced = np.flatnonzero(breaks[:-SIDE] * breaks[SIDE:] * (rows[1:-SIDE] % SIDE == 0))
    breaks[misplaced] = breaks[misplaced + SIDE] = 0

    jerk = np.ones(min(2 * max(SIDE, round(_JERK_UM / row_um)) + 1, len(shifts)))
    shifted, broken = (np.abs(np.convolve(each, jerk, "same")) for each in (shifts, breaks))
    # One B-scan or band out of place does no harm, but many do.
    restless = np.count_nonzero(shifts) > _RESTLESS
    # Chance may favour a shift in one pair, but not in the B-scans on either side as well.
    wider = np.roll(to_fourth, 1)
    lasts = wider > _nearby(wider, AROUND) + _LASTING_SHIFT
    jumps = np.maximum(np.maximum(shifted, np.abs(shifts)) if restless else shifted * lasts, broken)
    jumps[:_ENDS] = jumps[-_ENDS:] = 0  # these part no skin from the rest
    return shifts, jumps * ((shifts != 0) | (breaks != 0))


def _sudden_shifts(mismatch: Map) -> Map:
    """Return in columns how far each pair's best shift is from the usual, if it matches better."""
    fine, pairs = mismatch @ _finer(mismatch.shape[1]), np.arange(len(mismatch))
    middle = fine.shape[1] // 2
    # Of shifts that match alike, as whole periods of straight ridges do, the least is taken.
    distance = np.abs(np.arange(-middle, middle + 1, dtype=np.float32)) / middle
    best = ((fine + 0.05) * (1 + 0.5 * distance)).argmin(axis=1)
    least, usual = fine[pairs, best], _nearby(best, AROUND)
    expected = np.minimum(fine[pairs, usual], fine[:, middle])
    typical = _nearby(least, AROUND)
    sudden = (
        expected
        > _BETTER * np.maximum(least, typical) + LEAST_CHANGE + _FAR_GAIN * distance[best] ** 2
    ) & (typical < _NOISE)
    return (best - usual) * sudden / _PARTS


def _breaks(to_next: Map, to_fourth: Map) -> Map:
    """Return in µm the move that would explain each sudden mismatch that lasts."""
    usual = _nearby(to_next, _HIGH_RANK)
    # One odd B-scan differs from both its neighbours, but they agree with each other.
    lasts = to_fourth - _nearby(to_fourth, AROUND) > _LASTING * (to_next - usual)
    sudden = lasts & (to_next > _WORSE * usual + _LEAST_BREAK)
    lost = np.minimum(sudden * (to_next - usual) / np.maximum(1 - usual, 0.1), 2)
    # The move across the ridges that loses so much correlation, times pi/2 as it may head any way.
    return np.arccos(1 - lost) * _USUAL_PERIOD_UM / 4


def _is_everywhere(patterns: Map, pair: int) -> bool:
    """A jump changes both halves of a B-scan, in most cues. A crease or a lost layer does not."""
    first = min(max(pair - AROUND, 0), len(patterns) - 2 * AROUND - 2)
    change = np.diff(patterns[first : first + 2 * AROUND + 2], axis=0) ** 2
    excess = change[pair - first] - row_means(change.transpose(1, 2, 0))
    on_skin = excess[:, excess[0] == excess[0]]
    if on_skin.shape[1] < 2:
        return False
    halves = [half.mean() for half in np.array_split(on_skin, 2, axis=1)]
    return bool(min(*halves, np.median(on_skin.mean(axis=1))) > _EVERYWHERE * on_skin.mean())


def _nearby(values: np.ndarray, rank: int) -> np.ndarray:
    """Return the value of a rank among those around each."""
    return np.sort(values[_windows(len(values))], axis=1)[:, rank]


@lru_cache(maxsize=16)
def _windows(count: int) -> np.ndarray:
    first = np.clip(np.arange(count) - AROUND, 0, count - 2 * AROUND - 1)
    return first[:, None] + np.arange(2 * AROUND + 1)


@lru_cache(maxsize=16)
def _finer(count: int) -> Map:
    """Return the matrix that interpolates a curve at `_PARTS` places a step, by a cubic."""
    t = np.abs(np.arange(_PARTS * (count - 1) + 1) / _PARTS - np.arange(count)[:, None])
    weights = np.where(t < 1, (1.5 * t - 2.5) * t**2 + 1, -0.5 * (t - 1) * (t - 2) ** 2 * (t < 2))
    return (weights / weights.sum(axis=0)).astype(np.float32)
