"""The cover glass, and the skin that merges with it into one line."""

from typing import NamedTuple

import numpy as np

from fsdist.oct.compiled import Curve, Indices, Levels, Map, Mask, lean_kernel
from fsdist.oct.layers.least_squares import fit_terms
from fsdist.oct.layers.refining import line_edges
from fsdist.oct.layers.scoring import MARGIN
from fsdist.profile.scanner import VoxelSize

_TOLERANCES_UM = (50, 15)  # for each round of the fit: a path's error, and then half a line
_NARROW = 0.2  # the quantile of the lines' widths at which glass shines alone
_SEEN = 0.25  # of a band must show the glass, or a parabola would say nothing of the rest
_NEAR_TOP = 15  # cells: 0.45 mm, what is left of an epidermis whose surface is out of range
_LIT = 0.12  # of the contrast, which is clear of the noise of a cell
_FALL = 0.4  # of its rise, at the least, is what a line falls again
_CUT_OFF = 1 / 6  # of a band; fewer steps than that are glands or fixed lines


class Glass(NamedTuple):
    """In voxels, and NaN in a band that shows none."""

    depth: Map  # (column, band)
    half_width: Map  # (band,)


def fit_glass(sums: Levels, columns: Indices, path: Map, seen: Mask, voxel: VoxelSize) -> Glass:
    """Fit a parabola, as which optics show a flat glass, to a path's line at some `columns`.

    The fit is to the line's top, since skin widens it only downwards.
    """
    top, bottom = line_edges(sums, path, voxel, columns=columns)
    widths, counts = np.sort(np.where(seen, bottom - top, np.inf), axis=0), seen.sum(axis=0)
    half_width = widths[(_NARROW * counts).astype(int), np.arange(len(counts))] / 2
    centres = np.where(seen, top + half_width, 0)
    half_width[counts < _SEEN * len(columns)] = np.nan

    powers = (np.arange(sums.shape[1]) / sums.shape[1] - 0.5) ** np.arange(3)[:, None]
    points = np.array([centres.T, path.T, seen.T], float, order="C")
    depth, work = np.empty(sums.shape[1::-1], np.float32), (np.empty(len(path)), np.empty((4, 3)))
    _fit_parabolas(points, powers.take(columns, axis=1), powers[1], voxel.z, *work, depth)
    return Glass(depth + 0 * half_width, half_width)


@lean_kernel
def _fit_parabolas(
    points: Curve, terms: Curve, x: Curve, voxel_um: float, weights: Curve, work: Curve, depth: Map
) -> None:
    """`points` has each band's centres of the line, its first course, and where it is seen."""
    for band in range(depth.shape[1]):
        a = b = c = 0.0
        for turn in range(len(_TOLERANCES_UM)):
            for at in range(len(weights)):
                course = a + b * terms[1, at] + c * terms[2, at] if turn else points[1, band, at]
                off = (points[0, band, at] - course) * voxel_um / _TOLERANCES_UM[turn]
                weights[at] = points[2, band, at] / ((1 + off * off) * (1 + off * off))
            fit_terms(terms, weights, points[0, band], 1e-9, work)
            a, b, c = work[3, 0], work[3, 1], work[3, 2]
        for column in range(len(x)):
            depth[column, band] = a + (b + c * x[column]) * x[column]


def inside_tissue(views: Map, path: Map) -> Mask:
    """Mark the bands where much of the glass's path is a step under lit cells, near the top.

    That is the dermis: the glass, and the skin on it, lie above the range.
    """
    count, bands = path.shape
    tops = np.arange(count)[:, None] * views[0].size + np.arange(bands)
    at = tops + (np.rint(path).astype(np.int64) + MARGIN) * bands
    around = views.take(at + bands * np.arange(-3, 5)[:, None, None])
    above, line, under = around[0], around[2:6].max(axis=0), around[5:].min(axis=0)
    step = (line - under < _FALL * (line - above)) & (above > 1 + _LIT) & (path < _NEAR_TOP)
    return np.broadcast_to(step.mean(axis=0) > _CUT_OFF, step.shape)


def skin_under_glass(sums: Levels, path: Map, glass: Glass, voxel: VoxelSize) -> Map:
    """Return the centre of the skin's line. Where that runs into the glass, its bottom tells."""
    top, bottom = line_edges(sums, path, voxel, glass=glass)
    merged = top < glass.depth + glass.half_width / 2
    return np.where(merged, np.maximum(bottom - glass.half_width, glass.depth), (top + bottom) / 2)
