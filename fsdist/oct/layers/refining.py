"""From a path through cells to a depth in each column, in a narrow window round that path.

Maps have axes (column, band), and windows (z, column, band), so that the loops vectorise.
"""

import numpy as np

from fsdist.oct.compiled import Indices, Levels, Map, ordered_kernel, ordered_step, uint
from fsdist.oct.layers.ascans import SIDE, with_neighbours
from fsdist.oct.layers.scratch import scratch
from fsdist.oct.prefetching import CACHE_LINE, prefetch
from fsdist.oct.vectors import LANES, Vector, if_over, larger, load, smaller, spread, store
from fsdist.profile.scanner import VoxelSize

_REACH_UM = 100  # a path's error of a cell or two, and half the height of a ridge
_BLUR_UM = 7  # of the sharpest reflection; speckle is averaged so far up and down
_PAPILLA_UM = 40  # the same along x, for the inner layer, which is fainter and smoother
_FIXED_LINE_UM = 40  # the half width of the thickest line that is no band
EPIDERMIS_UM = 50  # lies between the layers at the least, as the surface is itself so thick
_EDGE = 0.55  # of a line's height: about its half width, and clear of the speckle beside it
_DIMMING = 0.6  # so the skin is preferred to a glass or fixed line up to 2.5 times as bright
_STIFFNESS = 0.7  # of its height is lost to a line that lies a whole reach from the path
_WITHOUT_RIDGES = 4  # times as stiff: a glass lies within half the reach
_AROUND_UM = (60, 180, 540)  # sums of three columns that add up to a mean over three ridges
_SHADE = 0.8  # of the light over it, as a mean over the reach: the surface has air above it
_ONSET = 0.45  # of the contrast, just under the middle, since the dermis goes on brightening
_PULL = 0.15  # more of it is asked for a whole reach above the path, and less so far under
_TOGETHER = 4  # columns whose windows are read in turn, as they share a page of memory


def fixed_lines(least: Levels, voxel: VoxelSize) -> Levels:
    """Return the height of the thin lines in each band's least level at each depth."""
    apart, lines = max(1, round(_FIXED_LINE_UM / voxel.z)), np.zeros_like(least)
    # As one long row, and with no lone number to compare with, NumPy is at its fastest.
    flat, inner = least.ravel(), lines.ravel()[apart:-apart]
    around = np.maximum(flat[: -2 * apart], flat[2 * apart :])
    np.subtract(np.maximum(flat[apart:-apart], around), around, out=inner)
    lines[:, :apart] = lines[:, -apart:] = 0
    return lines


def line_edges(
    sums: Levels,
    path: Map,
    voxel: VoxelSize,
    *,
    lines: Levels | None = None,
    glass: tuple[Map, Map] | None = None,
    columns: Indices | None = None,
) -> tuple[Map, Map]:
    """Return the top and the bottom of the bright line near a path.

    The line is the brightest place, less a cost for leaving the path. Fixed `lines`, or a `glass`
    given by its depth and half width, are dimmed first. A path for some `columns` is a glass's.
    """
    reach, blur = max(2, round(_REACH_UM / voxel.z)), round(_BLUR_UM / voxel.z)
    dimmed = np.zeros(sums.shape[::2], np.int16) if lines is None else np.float32(_DIMMING) * lines
    stiffness = _STIFFNESS / reach**2
    levels = _windows(sums, dimmed.astype(np.int16), columns, path, 0 * path, reach + blur)
    if columns is not None:
        stiffness *= _WITHOUT_RIDGES
    start = np.rint(path) - reach
    pane, bend, top, bottom = (scratch(name, path.shape) for name in ("pane", "bend", "up", "down"))
    pane[:] = np.fmax(glass[0] - start, -1e3) if glass else -1e3
    bend[:] = -0.5 / np.fmax(glass[1], 1) ** 2 if glass else -1e3
    shade = 0.0 if glass else _SHADE * voxel.z / _REACH_UM
    _edges(
        levels, pane, bend, stiffness, shade, scratch("line", (2 * reach + 1, LANES)), top, bottom
    )
    return top + start, bottom + start


def dermis_onset(sums: Levels, lines: Levels, path: Map, outer: Map, voxel: VoxelSize) -> Map:
    """Return the depth near a path with the least dermis above it and epidermis under it."""
    reach, top = max(2, round(_REACH_UM / voxel.z)), outer + np.float32(EPIDERMIS_UM / voxel.z)
    levels = _windows(sums, lines, None, path, top, reach)
    levels = with_neighbours(levels, round(_PAPILLA_UM / (SIDE * voxel.x)))
    epidermis = np.add.reduce(levels[: reach // 2], dtype=np.float32) / (reach // 2)
    way = np.abs(np.add.reduce(levels[-reach:], dtype=np.float32) / reach - epidermis)
    # Under a valley the dermis is dim. Against the contrast around, its onset dips there.
    for um in _AROUND_UM:
        way = with_neighbours(way[None], max(1, round(um / (SIDE * voxel.x))))[0] / 3
    onset, cost, best = np.zeros((3, path.size), np.float32)
    _split(levels.reshape(len(levels), -1), epidermis.ravel(), way.ravel(), cost, best, onset)
    return np.maximum(np.rint(path) - reach + onset.reshape(path.shape), top)


def _windows(
    sums: Levels, lines: Levels, columns: Indices | None, path: Map, top: Map, reach: int
) -> Levels:
    """Return the levels round a path, less `lines`. The one at `top` stands in for those above."""
    levels = scratch("windows", (2 * reach + 1, *path.shape), np.int16)
    columns = np.arange(len(path)) if columns is None else columns.copy()
    start = np.rint(path).astype(np.int64) - reach
    _gather(sums, lines, columns, start, top.astype(np.int64), levels)
    return levels


@ordered_kernel
def _gather(
    sums: Levels, lines: Levels, columns: Indices, start: Indices, top: Indices, levels: Levels
) -> None:
    last = sums.shape[2] - 1
    for left in range(0, len(columns), _TOGETHER):
        for band in range(len(sums)):
            ahead = (band + 2) % len(sums)
            for x in range(left, min(left + _TOGETHER, len(columns))):
                column, fixed = sums[band, columns[x]], lines[band]
                first, highest = start[x, band], max(top[x, band], 0)
                beside = x if ahead > band else min(x + _TOGETHER, len(columns) - 1)
                soon = np.intp(sums[ahead, columns[beside]].ctypes.data) + 2 * start[beside, ahead]
                for offset in range(0, 2 * len(levels) + CACHE_LINE, CACHE_LINE):
                    prefetch(soon + offset)
                inside = highest <= first <= last - len(levels)
                for z in range(len(levels)):
                    at = uint(first + z if inside else min(max(first + z, highest), last))
                    levels[z, x, band] = column[at] - fixed[at]


@ordered_kernel
def _edges(
    levels: Levels,
    pane: Map,
    bend: Map,
    stiffness: float,
    shade: float,
    line: Map,
    top: Map,
    bottom: Map,
) -> None:
    """Take a vector of columns at a time. All the arrays need a vector's room after their ends."""
    count, length, reach = pane.size, len(line), len(line) // 2
    apart, zero, one = (len(levels) - length) // 2 * count, spread(0), spread(1)
    for first in range(0, count, LANES):
        darkest, brightest = spread(1e9), spread(-1e9)
        for z in range(length):
            at = first + z * count
            level = load(levels, at) + load(levels, at + apart) + load(levels, at + 2 * apart)
            store(line, z * LANES, level)
            brightest = larger(brightest, level)
            # A line has to stand out from what lies under it, and not only from the air above.
            darkest = smaller(darkest, level + spread(1e9 * (z < reach)))

        best, peak, above = spread(-1e9), spread(reach), zero
        for z in range(length):
            under = larger(spread(z) - load(pane, first), zero)
            kept = one - spread(_DIMMING) * larger(one + load(bend, first) * under * under, zero)
            height, cost = load(line, z * LANES) - darkest, stiffness * (z - reach) * (z - reach)
            merit = kept * height - spread(cost) * (brightest - darkest) - above
            above = above + spread(shade) * larger(height, zero)
            peak, best = if_over(merit, best, spread(z), peak), larger(best, merit)

        # Dimming and shade move the best place onto a flank of its line.
        highest, crest = spread(-1e9), peak
        for z in range(length):
            off = (spread(z) - peak) * (spread(z) - peak)
            level = if_over(off, one, spread(-2e9), load(line, z * LANES))
            crest = if_over(
                level + if_over(off, zero, zero, spread(0.5)), highest, spread(z), crest
            )
            highest = larger(highest, level)
        edge = darkest + spread(_EDGE) * (highest - darkest)
        for toward in range(-1, 2, 2):
            store(top if toward < 0 else bottom, first, _crossing(line, crest, edge, toward))


@ordered_step
def _crossing(line: Map, crest: Vector, edge: Vector, toward: int) -> Vector:
    """Return where a line first falls to its `edge`, within two thirds of the reach."""
    last, zero, sign = len(line) - 1, spread(0), spread(toward)
    farthest = last // 3
    found = smaller(larger(crest + spread(toward * farthest), zero), spread(last))
    inside = beyond = edge
    for turn in range(last):
        z = last - 1 - turn if toward > 0 else turn + 1
        here, further = load(line, z * LANES), load(line, (z + toward) * LANES)
        way = (spread(z) - crest) * sign
        goes_on = larger(larger(zero - way, way - spread(farthest - 1)), further - edge)
        found = if_over(goes_on, zero, found, spread(z))
        inside = if_over(goes_on, zero, inside, here)
        beyond = if_over(goes_on, zero, beyond, further)
    between = smaller(inside - edge, edge - beyond)
    return found + sign * if_over(between, zero, (inside - edge) / (inside - beyond), zero)


@ordered_kernel
def _split(levels: Levels, epidermis: Map, way: Map, cost: Map, best: Map, onset: Map) -> None:
    length, count = levels.shape
    for z in range(length):
        at, share = np.float32(z + 0.5), np.float32(_ONSET + _PULL * (1 - 2 * z / (length - 1)))
        for i in range(count):
            cost[i] += np.float32(levels[z, i]) - epidermis[i] - share * way[i]
            onset[i] += (at - onset[i]) * np.float32(cost[i] < best[i])
            best[i] = min(best[i], cost[i])
