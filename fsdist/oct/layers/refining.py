"""From a path through cells to a depth in each column, in a narrow window round that path.

Maps have axes (column, band), and windows (z, column, band), so that the loops vectorise.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fsdist.oct.compiled import Indices, Levels, Map, lane_loops, uint
from fsdist.oct.layers.ascans import SIDE
from fsdist.profile.scanner import VoxelSize

_REACH_UM = 90  # a path's error of a cell or two, and half the height of a ridge
_BLUR_UM = 7  # of the sharpest reflection; speckle is averaged so far up and down
_SPOT_UM = 25  # the same along x; the surface hardly moves over it
_PAPILLA_UM = 60  # the same for the inner layer, which is fainter and smoother
_FIXED_LINE_UM = 40  # the half width of the thickest line that is no band
EPIDERMIS_UM = 50  # lies between the layers at the least, as the surface is itself so thick
_EDGE = 0.55  # of a line's height: about its half width, and clear of the speckle beside it
_DIMMING = 0.6  # so the skin is preferred to a glass that is up to 2.5 times as bright
_STIFFNESS = 0.7  # of its height is lost to a line that lies a whole reach from the path
_WITHOUT_RIDGES = 4  # times as stiff: a glass lies within half the reach
_RIDGE_PARTS_UM = (60, 180)  # two sums of three columns that add up to a mean over one ridge
_ONSET = 0.35  # the dermis begins at this share of the way from the epidermis' level to its own
_PULL = 0.1  # towards the path, as a share of that way; about the speckle of a window


def line_edges(
    sums: Levels,
    path: Map,
    voxel: VoxelSize,
    *,
    glass: tuple[Map, Map] | None = None,
    columns: Indices | None = None,
) -> Map:
    """Return the top and the bottom of the bright line near a path.

    The line is the brightest place, less a cost for leaving the path. A `glass`, given by its
    depth and half width, is dimmed first. A path for some `columns` only is the glass's own.
    """
    reach, blur = max(2, round(_REACH_UM / voxel.z)), round(_BLUR_UM / voxel.z)
    no_lines, stiffness = np.zeros(sums.shape[::2], np.int16), _STIFFNESS / reach**2
    levels = _windows(sums, no_lines, columns, path, 0 * path, reach + blur)
    levels = levels[: 2 * reach + 1] + levels[blur:][: 2 * reach + 1] + levels[2 * blur :]
    if columns is None:
        levels = _with_neighbours(levels, int(_SPOT_UM / (SIDE * voxel.x)))
    else:
        stiffness *= _WITHOUT_RIDGES
    start = np.rint(path) - reach
    pane, bend = np.full((2, *path.shape), -1e3, np.float32)
    if glass:
        pane, bend[:] = np.fmax(glass[0] - start, -1e3), -0.5 / np.fmax(glass[1], 1) ** 2
    edges, work = np.empty((2, path.size), np.float32), np.empty((4, path.size), np.float32)
    _edges(levels.reshape(len(levels), -1), pane.ravel(), bend.ravel(), stiffness, work, edges)
    return edges.reshape(2, *path.shape) + start


def dermis_onset(sums: Levels, least: Levels, path: Map, outer: Map, voxel: VoxelSize) -> Map:
    """Return the depth near a path with the least dermis above it and epidermis under it.

    `least` is each band's least level at each depth. Thin lines in it are taken off.
    """
    apart, lines = max(1, round(_FIXED_LINE_UM / voxel.z)), np.zeros_like(least)
    around = np.maximum(least[:, : -2 * apart], least[:, 2 * apart :])
    lines[:, apart:-apart] = np.maximum(least[:, apart:-apart] - around, 0)
    reach, top = max(2, round(_REACH_UM / voxel.z)), outer + np.float32(EPIDERMIS_UM / voxel.z)
    levels = _windows(sums, lines, None, path, top, reach)
    levels = _with_neighbours(levels, round(_PAPILLA_UM / (SIDE * voxel.x)))
    epidermis = levels[:reach].mean(axis=0, dtype=np.float32)
    way = np.abs(levels[-reach:].mean(axis=0, dtype=np.float32) - epidermis)
    # Under a valley the dermis is dim. Against the contrast around, its onset dips there.
    for um in _RIDGE_PARTS_UM:
        way = _with_neighbours(way[None], max(1, round(um / (SIDE * voxel.x))))[0] / 3
    onset, cost, best = np.zeros((3, path.size), np.float32)
    _split(levels.reshape(len(levels), -1), epidermis.ravel(), way.ravel(), cost, best, onset)
    return np.maximum(np.rint(path) - reach + onset.reshape(path.shape), top)


def _windows(
    sums: Levels, lines: Levels, columns: Indices | None, path: Map, top: Map, reach: int
) -> Levels:
    """Return the levels round a path, less `lines`. The one at `top` stands in for those above."""
    levels = np.empty((2 * reach + 1, *path.shape), np.int16)
    columns = np.arange(len(path)) if columns is None else columns.copy()
    start = np.rint(path).astype(np.int64) - reach
    _gather(sums, lines, columns, start, top.astype(np.int64), levels)
    return levels


def _with_neighbours(levels: NDArray[Any], apart: int) -> NDArray[Any]:
    """Add the windows so many columns to each side, or the column's own at the ends."""
    if not 0 < apart < levels.shape[1]:
        return levels
    total = levels.copy()
    total[:, apart:] += levels[:, :-apart]
    total[:, :apart] += levels[:, :apart]
    total[:, :-apart] += levels[:, apart:]
    total[:, -apart:] += levels[:, -apart:]
    return total


@lane_loops
def _gather(
    sums: Levels, lines: Levels, columns: Indices, start: Indices, top: Indices, levels: Levels
) -> None:
    last = sums.shape[2] - 1
    for x in range(len(columns)):
        for band in range(len(sums)):
            column, fixed = sums[band, columns[x]], lines[band]
            first, highest = start[x, band], max(top[x, band], 0)
            for z in range(len(levels)):
                at = uint(min(max(first + z, highest), last))
                levels[z, x, band] = column[at] - fixed[at]


@lane_loops
def _edges(levels: Levels, pane: Map, bend: Map, stiffness: float, work: Map, edges: Map) -> None:
    length, count = levels.shape
    darkest, brightest, best, peak = work[0], work[1], work[2], work[3]
    zero, one, reach = np.float32(0), np.float32(1), length // 2
    for i in range(count):
        darkest[i] = brightest[i] = levels[length - 1, i]
        best[i], peak[i] = -1e9, reach
    for z in range(length):
        at, row = np.float32(z), levels[z]
        for i in range(count):
            level = np.float32(row[i])
            # The air above a glass is not what its skin has to stand out from.
            darkest[i] = min(darkest[i], level + np.float32(1e9) * np.float32(at < pane[i]))
            brightest[i] = max(brightest[i], level)
    for z in range(length):
        at, row, cost = np.float32(z), levels[z], np.float32(stiffness * (z - reach) ** 2)
        for i in range(count):
            under = max(at - pane[i], zero)
            kept = one - np.float32(_DIMMING) * max(one + bend[i] * under * under, zero)
            merit = kept * (np.float32(row[i]) - darkest[i]) - cost * (brightest[i] - darkest[i])
            peak[i] += (at - peak[i]) * np.float32(merit > best[i])
            best[i] = max(best[i], merit)
    for i in range(count):
        edge = darkest[i] + _EDGE * (levels[uint(peak[i]), i] - darkest[i])
        for side in range(2):
            z, toward = int(peak[i]), 2 * side - 1
            end = min(max(z + toward * (2 * reach // 3), 0), length - 1)
            while z != end and levels[uint(z + toward), i] > edge:
                z += toward
            inside, beyond = levels[uint(z), i], levels[uint(z + toward * (z != end)), i]
            part = (inside - edge) / (inside - beyond) if beyond < edge < inside else 0.0
            edges[side, i] = z + toward * part


@lane_loops
def _split(levels: Levels, epidermis: Map, way: Map, cost: Map, best: Map, onset: Map) -> None:
    length, count = levels.shape
    for z in range(length):
        at, share = np.float32(z + 0.5), np.float32(_ONSET + (_PULL if 2 * z < length else -_PULL))
        for i in range(count):
            cost[i] += np.float32(levels[z, i]) - epidermis[i] - share * way[i]
            onset[i] += (at - onset[i]) * np.float32(cost[i] < best[i])
            best[i] = min(best[i], cost[i])
