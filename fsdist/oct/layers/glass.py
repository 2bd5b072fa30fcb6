"""The cover glass, and the skin that merges with it into one line."""

from typing import NamedTuple

import numpy as np

from fsdist.oct.compiled import Indices, Levels, Map, Mask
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

    powers = (np.arange(sums.shape[1]) / sums.shape[1] - 0.5)[:, None] ** np.arange(3)
    terms, course = powers[columns, None], path
    for tolerance_um in _TOLERANCES_UM:
        off = (centres - course) * (voxel.z / tolerance_um)
        weighted = terms * (seen / (1 + off * off) ** 2)[..., None]
        normal = (weighted[..., None] * terms[:, :, None]).sum(axis=0) + 1e-9 * np.eye(3)
        targets = (weighted * centres[..., None]).sum(axis=0)
        a, b, c = np.linalg.solve(normal, targets[..., None]).T[0]
        depth = a + b * powers[:, 1:2] + c * powers[:, 2:]
        course = depth[columns]
    return Glass(depth.astype(np.float32) + 0 * half_width, half_width)


def inside_tissue(views: Map, path: Map) -> Mask:
    """Mark the bands where much of the glass's path is a step under lit cells, near the top.

    That is the dermis: the glass, and the skin on it, lie above the range.
    """
    z = np.rint(path).astype(np.int64)[:, None] + (MARGIN + np.arange(-3, 5))[:, None]
    around = np.take_along_axis(views[:, 0], z, axis=1)
    above, line, under = around[:, 0], around[:, 2:6].max(axis=1), around[:, 5:].min(axis=1)
    step = (line - under < _FALL * (line - above)) & (above > 1 + _LIT) & (path < _NEAR_TOP)
    return np.broadcast_to(step.mean(axis=0) > _CUT_OFF, step.shape)


def skin_under_glass(sums: Levels, path: Map, glass: Glass, voxel: VoxelSize) -> Map:
    """Return the centre of the skin's line. Where that runs into the glass, its bottom tells."""
    top, bottom = line_edges(sums, path, voxel, glass=glass)
    merged = top < glass.depth + glass.half_width / 2
    return np.where(merged, np.maximum(bottom - glass.half_width, glass.depth), (top + bottom) / 2)
