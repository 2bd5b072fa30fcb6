"""The 2-4-1 network of Gaussian units, fitted to the main cluster of candidate points.

Sousedik and Busch (2014), section 3.3, take 100 steps of backpropagation over all points. The
same network gets at least as close in a few steps this way: prune outliers against a quadric,
start the units along the quadric's axes, and run Levenberg-Marquardt on means of blocks.

Several layers are fitted at once, along a first axis, which costs NumPy little more than one.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fsdist.oct.compiled import Curve, Map, lean_kernel
from fsdist.oct.layers.least_squares import fit_terms

UNITS = 4
PRUNING = (0.1, 0.07, 0.045, 0.025)  # d_max, as a share of their depth of 2.5 mm
_FEWEST_POINTS = 12  # twice the quadric's terms
_SAMPLES = 33  # along each side, for the quadric
_BLOCKS = 11  # along each side, for the network: seven for each of its 17 weights
_STEPS = 5  # the first three often overshoot; by the fifth the error is a fraction of a voxel
_DAMPING = 1e-7  # just enough to solve for weights that the points leave open
_RIDGE = 1e-6  # the same for the quadric
_WIDTH = 0.9  # of the first units; broad ones leave the ridges alone
_INFLECTION = 0.5**0.5  # of a bell, where it is most like a slope


class _Tile(NamedTuple):
    """What depends only on a tile's shape. Places run from -0.5 to 0.5."""

    terms: Map  # (6, point): x, y, 1, xx, xy and yy
    sample: np.ndarray
    sampled_terms: Curve
    into_rows: Map  # matrices that sum over blocks: plainly, and then times the place
    into_columns: Map


def fit_network(points: Map, unit: float) -> Map:
    """Return the smooth surface through a tile's points (..., y, x), or NaN if they are too few.

    `unit` is 2.5 mm in the points' voxels.
    """
    if not points.size:
        return points.copy()
    tile, shape = _tile(*points.shape[-2:]), points.shape[-2:]
    z = _scaled(points, unit)
    quadric, reach = _prune(z, tile)

    off = z - quadric.astype(np.float32) @ tile.terms
    kept = (np.abs(off) <= reach).astype(np.float32)
    by_rows = [tile.into_rows @ each.reshape(-1, *shape) for each in (kept, kept * off)]
    sums = [each @ tile.into_columns for each in by_rows]
    plain, placed = slice(_BLOCKS), slice(_BLOCKS, None)
    blocks = np.empty((len(z), 4, _BLOCKS, _BLOCKS))
    blocks[:, 0], blocks[:, 1] = sums[0][:, plain, placed], sums[0][:, placed, plain]
    blocks[:, 2], blocks[:, 3] = sums[0][:, plain, plain], sums[1][:, plain, plain]
    weights, size = _start_along_axes(quadric), 4 * UNITS + 1
    work = np.ones((size + 2, _BLOCKS**2)), np.empty(size), np.empty((size + 1, size))
    _descend(blocks.reshape(len(z), 4, -1), quadric, z.shape[1], *work, weights)
    return np.float32(unit) * _forward(weights.astype(np.float32), tile).reshape(points.shape)


def _forward(weights: Map, tile: _Tile) -> Map:
    sums = weights[:, :12].reshape(-1, UNITS, 3) @ tile.terms[:3]
    surface: Map = weights[:, None, 12:16] @ np.exp(-sums * sums) + weights[:, None, 16:]
    return surface


def fit_quadric(points: Map, unit: float) -> Map:
    """Return the quadric from which `fit_network` starts. Without points it is 0."""
    tile = _tile(*points.shape[-2:])
    quadric, _ = _prune(_scaled(points, unit), tile)
    return (np.float32(unit) * quadric.astype(np.float32) @ tile.terms).reshape(points.shape)


def _scaled(points: Map, unit: float) -> Map:
    """Return (layer, point). A missing point is an outlier at any distance."""
    z = points.reshape(-1, points.shape[-2] * points.shape[-1]) / np.float32(unit)
    return np.fmax(z, np.float32(-1e3))


def _terms(x: Curve, y: Curve) -> Curve:
    return np.array([x, y, np.ones_like(x), x * x, x * y, y * y])


@lru_cache(maxsize=16)
def _tile(rows: int, columns: int) -> _Tile:
    y, x = np.indices((rows, columns)).reshape(2, -1)
    terms = _terms((x + 0.5) / columns - 0.5, (y + 0.5) / rows - 0.5)
    sample = np.flatnonzero((y % max(1, rows // _SAMPLES) + x % max(1, columns // _SAMPLES)) == 0)
    into_rows, into_columns = _into_blocks(rows), _into_blocks(columns)
    sampled = terms.take(sample, axis=1)
    return _Tile(terms.astype(np.float32), sample, sampled, into_rows, into_columns.T.copy())


def _into_blocks(size: int) -> Map:
    within = np.arange(size) * _BLOCKS // size == np.arange(_BLOCKS)[:, None]
    return np.vstack([within, within * ((np.arange(size) + 0.5) / size - 0.5)], dtype=np.float32)


def _prune(points: Map, tile: _Tile) -> tuple[Curve, Map]:
    """Fit a quadric to ever fewer outliers, and return it with the last d_max."""
    z = points.take(tile.sample, axis=1).astype(float)
    quadric, reach = np.zeros((len(z), 6)), np.full(len(z), 100, np.float32)
    _fit_nearer(z, tile.sampled_terms, np.empty(z.shape[1]), np.empty((7, 6)), quadric, reach)
    return quadric, reach[:, None]


@lean_kernel
def _fit_nearer(
    z: Curve, terms: Curve, kept: Curve, work: Curve, quadric: Curve, reach: Map
) -> None:
    for layer in range(len(z)):
        for turn in range(len(PRUNING)):
            total, count = 0.0, _RIDGE
            for point in range(len(kept)):
                off = z[layer, point]
                for term in range(6):
                    off -= quadric[layer, term] * terms[term, point]
                near = kept[point] = 1.0 if abs(off) <= reach[layer] else 0.0
                total, count = total + near * abs(off), count + near
            fit_terms(terms, kept, z[layer], _RIDGE, work)
            for term in range(6):
                quadric[layer, term] = work[6, term]
            # A scan that is all outliers keeps its nearer points.
            reach[layer] = max(PRUNING[turn], 1.5 * total / count if turn else 0.0)


def _start_along_axes(quadric: Curve) -> Curve:
    """Along each axis, the top of one bell can give the bend and the flank of another the slope.

    The weights are x, y and bias for each unit, then the units' heights, then the output's bias.
    """
    angle = np.arctan2(quadric[:, 4], quadric[:, 3] - quadric[:, 5]) / 2
    headings = angle[:, None] + np.array([0, 1, 0, 1]) * (np.pi / 2)
    weights = np.zeros((len(quadric), 4 * UNITS + 1))
    weights[:, 0:12:3], weights[:, 1:12:3] = _WIDTH * np.cos(headings), _WIDTH * np.sin(headings)
    weights[:, 8:12:3], weights[:, -1] = _INFLECTION, quadric[:, 2]
    return weights


@lean_kernel
def _descend(
    blocks: Curve, quadric: Curve, area: int, rows: Curve, now: Curve, work: Curve, best: Curve
) -> None:
    """Keep the best weights met. A step that makes things worse is followed by shorter ones.

    `blocks` has sums of x, y, 1 and the distance from the quadric. `rows` starts as ones.
    """
    size = len(now)
    slopes, shares, left = rows[:size], rows[size], rows[size + 1]
    for layer in range(len(best)):
        least, damping, sums, q = np.inf, _DAMPING, blocks[layer], quadric[layer]
        for step in range(_STEPS + 1):
            for i in range(size):
                now[i] = now[i] + work[size, i] if step else best[layer, i]
            error = points = 0.0
            for at in range(len(left)):
                count = sums[2, at]
                part = 1 / max(count, 1.0)
                x, y = sums[0, at] * part, sums[1, at] * part
                off = sums[3, at] * part + q[2] - now[size - 1]
                off += x * (q[0] + q[3] * x + q[4] * y) + y * (q[1] + q[5] * y)
                for unit in range(UNITS):
                    i, height = 3 * unit, now[3 * UNITS + unit]
                    along = now[i] * x + now[i + 1] * y + now[i + 2]
                    bell = slopes[3 * UNITS + unit, at] = math.exp(-along * along)
                    flank = slopes[i + 2, at] = -2 * height * along * bell
                    slopes[i, at], slopes[i + 1, at] = flank * x, flank * y
                    off -= height * bell
                left[at], shares[at] = off, count / area
                error, points = error + count * off * off, points + count
            if error < least:
                least = error
                for i in range(size):
                    best[layer, i] = now[i] if points >= _FEWEST_POINTS else np.nan
            else:
                damping *= 30
            if step < _STEPS:
                fit_terms(slopes, shares, left, damping, work)
