"""The 2-4-1 network of Gaussian units, fitted to the main cluster of candidate points.

Sousedik and Busch (2014), section 3.3, take 100 steps of backpropagation over all points. The
same network gets at least as close in a few steps this way: prune outliers against a quadric,
start the units along the quadric's axes, and run Levenberg-Marquardt on means of blocks.

Several layers are fitted at once, along a first axis, which costs NumPy little more than one.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fsdist.oct.compiled import Curve, Map

UNITS = 4
PRUNING = (0.1, 0.07, 0.045, 0.025)  # d_max, as a share of their depth of 2.5 mm
_FEWEST_POINTS = 12  # twice the quadric's terms
_SAMPLES = 33  # along each side, for the quadric
_BLOCKS = 11  # along each side, for the network: seven for each of its 17 weights
_STEPS = 5  # the first three often overshoot; by the fifth the error is a fraction of a voxel
_DAMPING = 1e-7  # just enough to solve for weights that the points leave open
_WIDTH = 0.9  # of the first units; broad ones leave the ridges alone
_INFLECTION = 0.5**0.5  # of a bell, where it is most like a slope


class _Tile(NamedTuple):
    """What depends only on a tile's shape. Places run from -0.5 to 0.5."""

    terms: Map  # (6, point): x, y, 1, xx, xy and yy
    sample: np.ndarray
    products: Curve  # (sampled point, 36)
    into_rows: Map  # matrices that sum over blocks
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
    sums = np.stack([kept * tile.terms[0], kept * tile.terms[1], kept, kept * off], axis=1)
    blocks = (tile.into_rows @ sums.reshape(-1, 4, *shape) @ tile.into_columns).astype(float)
    blocks = blocks.reshape(len(z), 4, -1)
    counts = blocks[:, 2:3].copy()
    blocks /= np.maximum(counts, 1)
    places = blocks[:, :3]
    depths = blocks[:, 3:] + quadric[:, None] @ _terms(blocks[:, 0], blocks[:, 1]).swapaxes(0, 1)

    weights = _descend(_start_along_axes(quadric), places, depths, counts / z.shape[1])
    weights[counts.sum(axis=(1, 2)) < _FEWEST_POINTS] = np.nan
    surface, _, _ = _forward(weights.astype(np.float32), tile.terms[:3])
    return (np.float32(unit) * surface).reshape(points.shape)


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
    products = (terms[:, None, sample] * terms[:, sample]).reshape(36, -1).T
    into_rows, into_columns = (
        (np.arange(size) * _BLOCKS // size == np.arange(_BLOCKS)[:, None]).astype(np.float32)
        for size in (rows, columns)
    )
    return _Tile(terms.astype(np.float32), sample, products, into_rows, into_columns.T)


def _prune(points: Map, tile: _Tile) -> tuple[Curve, Map]:
    """Fit a quadric to ever fewer outliers, and return it with the last d_max."""
    z = points[:, tile.sample].astype(float)
    terms, ridge = tile.terms[:, tile.sample].astype(float), 1e-6 * np.eye(6)
    quadric, reach = np.zeros((len(z), 6)), np.full((len(z), 1), 100.0)
    for d_max in PRUNING:
        off = np.abs(z - quadric @ terms)
        kept = (off <= reach).astype(float)
        normal = (kept @ tile.products).reshape(-1, 6, 6) + ridge
        quadric = np.linalg.solve(normal, ((kept * z) @ terms.T)[..., None])[..., 0]
        # A scan that is all outliers keeps its nearer points.
        usual = (kept * off).sum(axis=1, keepdims=True) / normal[:, 2, 2:3]
        reach = np.maximum(d_max, 1.5 * usual * (d_max != PRUNING[0]))
    return quadric, reach.astype(np.float32)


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


def _forward(weights: np.ndarray, places: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the output (layer, 1, point), and each unit's input and output."""
    sums = weights[:, :12].reshape(-1, UNITS, 3) @ places
    bells = np.exp(-sums * sums)
    return weights[:, None, 12:16] @ bells + weights[:, None, 16:], sums, bells


def _descend(weights: Curve, places: Curve, depths: Curve, shares: Curve) -> Curve:
    """Return the best weights met. A step that makes things worse is followed by shorter ones."""
    slopes = np.ones((len(weights), weights.shape[1], places.shape[2]))
    best, least = weights, np.full((len(weights), 1), np.inf)
    damping, identity = np.full((len(weights), 1), _DAMPING), np.eye(weights.shape[1])
    for step in range(_STEPS + 1):
        output, sums, slopes[:, 12:16] = _forward(weights, places)
        left = depths - output
        error = (shares * left * left).sum(axis=2)
        best, damping = (
            np.where(error < least, weights, best),
            np.where(error < least, damping, 30 * damping),
        )
        least = np.minimum(error, least)
        if step < _STEPS:
            flanks = -2 * weights[:, 12:16, None] * sums * slopes[:, 12:16]
            slopes[:, :12] = (flanks[:, :, None] * places[:, None]).reshape(len(weights), 12, -1)
            weighted = slopes * shares
            normal = weighted @ slopes.swapaxes(1, 2) + damping[..., None] * identity
            weights = weights + np.linalg.solve(normal, weighted @ left.swapaxes(1, 2))[..., 0]
    return best
