"""A finger's sideways slip on a cover glass, from how the skin's pattern changes along y.

A steady finger's pattern changes little from one B-scan to the next. A jerk shows as a pair of
B-scans that match far better once shifted, or that differ far more than the pairs around them.
A slower slide shows as a sudden change in the pace at which the pattern drifts along x.
"""

import numpy as np

from fsdist.oct.compiled import Curve, Levels, Map, Mask, kernel, step
from fsdist.oct.layers.ascans import SIDE, lower_quartile, median_of_three
from fsdist.oct.layers.candidates import Candidates
from fsdist.oct.layers.lengths import RIDGE_PERIOD_UM
from fsdist.profile.scanner import VoxelSize

_PAIR_UM = 20  # between the B-scans that are compared
_FARTHEST_UM = 960
_SLIDE_UM = 240  # along y; oblique ridges drift too, but at the same pace for longer than this
_EXPLAINED = 0.25
_FEWEST_COLUMNS = 16
_AROUND = 12  # pairs on each side, which tell the usual change
_SUDDEN = 1.8  # times the usual change
_LASTING = 0.7  # of a change must remain one B-scan further out on each side
_SHIFT_GAIN = 0.35  # of the mismatch of unrelated B-scans; oblique ridges gain less
_SHIFT_LEAVES = 0.6  # of the mismatch without a shift
_SPIKE = 5  # times the mean step along x
_RESTLESS = 0.08  # the share of pairs with a shift that chance does not reach
_BEST_MATCH = 0.15  # speckle leaves at least this, so a smaller change needs no search
_LEAST_WIDTH = 0.3  # of the widest band of skin
# Ridges that move by this much differ as unrelated B-scans do, if the change stays linear.
_UNRELATED_UM = RIDGE_PERIOD_UM * 2**0.5 / (2 * np.pi)


def sideways_moves(found: Candidates, skin: Mask, voxel: VoxelSize) -> tuple[float, float]:
    """Return the largest jerk and the largest slide in µm, or NaN without glass or skin."""
    (rows, columns), column_um = found.shadows.shape, SIDE * voxel.x
    apart = max(1, round(_PAIR_UM / voxel.y))
    if columns < _FEWEST_COLUMNS or rows < 2 * _AROUND + apart or not skin.any():
        return np.nan, np.nan
    widths = skin.sum(axis=1)
    varied = found.shadows.max(axis=1) > found.shadows.min(axis=1)
    counts = np.repeat(widths > _LEAST_WIDTH * widths.max(), SIDE) & varied
    farthest = min(round(_FARTHEST_UM / column_um), columns // 4)
    reach = max(1, round(RIDGE_PERIOD_UM / column_um))
    shadows = _pattern(found.shadows, reach)
    shift, jump = _largest_moves(shadows, counts, apart, farthest)
    # Valleys come and go as the skin meets the glass, so only their shifts count.
    of_valleys, _ = _largest_moves(_pattern(found.valleys, reach), counts, apart, farthest)
    slide = _largest_slide(shadows, counts, max(1, round(_SLIDE_UM / voxel.y)))
    return max(max(shift, of_valleys) * column_um, jump * _UNRELATED_UM), slide * column_um


def _largest_slide(pattern: Map, counts: Mask, span: int) -> float:
    """Return how much further the pattern drifts in `span` B-scans than in the `span` before."""
    drifts = np.where(counts[:-1] & counts[1:], _drifts(pattern), np.nan)
    if len(drifts) < 2 * span:
        return np.nan
    return float(np.fmax.reduce(np.abs(np.convolve(drifts, np.repeat([1, -1], span), "valid"))))


@kernel
def _drifts(pattern: Map) -> Curve:
    """Return the pattern's drift in columns from each B-scan to the next (Lucas and Kanade)."""
    drifts = np.zeros(len(pattern) - 1)
    for y in range(len(drifts)):
        a, b = pattern[y], pattern[y + 1]
        xx = xy = yy = 1e-9
        for x in range(len(a) - 2):
            along_x, along_y = (a[x + 2] + b[x + 2] - a[x] - b[x]) / 4, b[x + 1] - a[x + 1]
            xx, xy, yy = xx + along_x * along_x, xy + along_x * along_y, yy + along_y * along_y
        # A drift that explains little of the change is noise, and fades out.
        drifts[y] = xy / xx * min(1.0, xy * xy / (xx * yy) / _EXPLAINED)
    return drifts


@kernel
def _pattern(profiles: Levels, reach: int) -> Map:
    """Take out the running mean along x, and with it the finger's outline and any flicker."""
    rows, columns = profiles.shape
    pattern, sums = np.empty((rows, columns), np.float32), np.zeros(columns + 1)
    calm = np.empty(columns, np.float32)
    for y in range(rows):
        row, given = pattern[y], profiles[y]
        for x in range(columns):
            row[x] = given[x]
        _drop_spikes(row, calm)
        for x in range(columns):
            sums[x + 1] = sums[x] + row[x]
        for x in range(columns):
            side = min(reach, x, columns - 1 - x)
            row[x] -= (sums[x + side + 1] - sums[x - side]) / (2 * side + 1)
    return pattern


@step
def _drop_spikes(row: Map, calm: Map) -> None:
    """Faulty A-scans side by side make a column far brighter than any ridge does."""
    last = len(row) - 1
    for x in range(last - 1):
        calm[x + 1] = median_of_three(row[x], row[x + 1], row[x + 2])
    calm[0], calm[last] = calm[1], calm[last - 1]
    limit = _SPIKE * _mismatch(calm[1:], calm)
    for x in range(len(row)):
        row[x] = calm[x] if abs(row[x] - calm[x]) > limit else row[x]


@kernel
def _largest_moves(pattern: Map, counts: Mask, apart: int, farthest: int) -> tuple[int, float]:
    """Return the longest shift in columns, and the greatest jump as a share of a total change."""
    pairs = len(pattern) - apart
    changes, level = np.empty(pairs, np.float32), np.zeros(pattern.shape[1], np.float32)
    for y in range(pairs):
        changes[y] = _mismatch(pattern[y], pattern[y + apart])
    longest = confirmed = shifted = streak = 0
    last_shifted, jump, total = -apart - 1, 0.0, 0.0
    for y in range(1, pairs - 1):
        if not (counts[y - 1] and counts[y] and counts[y + apart] and counts[y + apart + 1]):
            continue
        before, after = pattern[y], pattern[y + apart]
        unrelated = np.hypot(_mismatch(before, level), _mismatch(after, level))
        # One faulty B-scan differs from both its neighbours, but they agree with each other.
        earlier, later = pattern[y - 1], pattern[y + apart + 1]
        wider = _mismatch(earlier, later)
        shift = _shift_that_matches(before, after, changes[y], unrelated, farthest)
        if shift:
            longest, shifted = max(longest, shift), shifted + 1
            # Chance gives a match now and then, but not twice running.
            twice = apart == 1 and last_shifted == y - 1
            if twice or _shift_that_matches(earlier, later, wider, unrelated, farthest):
                confirmed = max(confirmed, shift)
            last_shifted = y
        lasting = min(changes[y], wider) if wider > _LASTING * changes[y] else 0.0
        sudden = _sudden_part(lasting, changes, y) / (unrelated + 1e-6)
        # A jerk may take a few B-scans. One odd B-scan touches no more than two pairs.
        streak, total = (streak + 1, total + sudden / apart) if sudden else (0, 0.0)
        jump = max(jump, sudden, total if streak > 2 * apart else 0.0)
    return longest if shifted > max(_RESTLESS * pairs, 2) else confirmed, jump


@step
def _sudden_part(change: float, changes: Map, y: int) -> float:
    """Return what a pair's change has beyond the usual on both sides, if that is much."""
    usual = 0.0
    for side in (changes[max(y - _AROUND, 0) : y], changes[y + 1 : y + 1 + _AROUND]):
        if change <= _SUDDEN * min(side[0], side[len(side) - 1]):
            return 0.0
        usual = max(usual, lower_quartile(side, len(side)))
    return np.sqrt(change**2 - usual**2) if change > _SUDDEN * usual else 0.0


@step
def _shift_that_matches(a: Map, b: Map, change: float, unrelated: float, farthest: int) -> int:
    """Return the least shift to either side that takes away much of a change, or 0."""
    needed = min(_SHIFT_LEAVES * min(change, unrelated), change - _SHIFT_GAIN * unrelated)
    for shift in range(1, farthest + 1 if needed > _BEST_MATCH * unrelated else 0):
        if min(_mismatch(a[shift:], b), _mismatch(b[shift:], a)) < needed:
            return shift
    return 0


@step
def _mismatch(a: Map, b: Map) -> float:
    """Return the mean absolute difference over the length of `a`."""
    total = np.float32(0)
    for x in range(len(a)):
        total += abs(a[x] - b[x])
    return float(total) / len(a)
