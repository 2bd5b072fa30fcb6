"""Where to look for the layers in each A-scan, from the candidate points of screening."""

from typing import NamedTuple

import numpy as np

from fsdist.oct.filters import Map, MaskedBlur, blur, median, or_zero, row_medians
from fsdist.oct.layers.ascans import SIDE
from fsdist.oct.layers.network import fit_quadric
from fsdist.oct.layers.surfaces import PAPER_DEPTH_UM
from fsdist.profile.scanner import Scanner

_SHAPE_SIGMA_UM = 220  # smooths the ridges away, and little else
_THICKNESS_SIGMA_UM = 400
_SKIN_SIGMA_UM = 90
_OUTLIER_UM = 60
_USUAL_THICKNESS_UM = 300


class Guide(NamedTuple):
    """Smooth maps on the grid of 3x3 columns, in voxels.

    The outer layer lies near `shape + offset`, and the inner one `thickness` below that. The
    smooth fits of screening will not do here: in a shaken scan they are far from the skin.
    """

    shape: Map  # the finger without its ridges and its motion
    offset: Map  # one number for each row
    thickness: Map
    skin: Map  # the share of nearby columns that show skin
    layered: Map  # the same for an inner layer


def make_guide(outer_depth: Map, inner_depth: Map, scanner: Scanner) -> Guide:
    voxel = scanner.voxel_um
    outer, inner = (np.asarray(each, np.float32) for each in (outer_depth, inner_depth))
    if not outer.size:
        outer = inner = np.full((1, 1), np.nan, np.float32)
    per_um = 1 / (SIDE * np.array([voxel.y, voxel.x]))
    limit = _OUTLIER_UM / voxel.z

    steps = or_zero(row_medians(outer - np.concatenate([outer[:1], outer[:-1]])))
    level = outer - np.cumsum(steps)[:, None]
    smooth = MaskedBlur(np.isfinite(level), *_SHAPE_SIGMA_UM * per_um)
    # A blur of what a quadric leaves is not biased by the slope at the field's edges.
    dome = fit_quadric(level.astype(np.float32), PAPER_DEPTH_UM / voxel.z)
    shape = _refined(dome + smooth(level - dome), level, smooth, limit)
    offset = or_zero(row_medians(outer - shape))

    gaps = inner - shape - offset[:, None]
    usual = median(gaps[::2, ::2])
    start = np.full_like(shape, usual if usual > 0 else _USUAL_THICKNESS_UM / voxel.z)
    smooth = MaskedBlur(np.isfinite(gaps), *_THICKNESS_SIGMA_UM * per_um)
    skin, layered = blur(np.isfinite([outer, inner]), *_SKIN_SIGMA_UM * per_um)
    return Guide(shape, offset, _refined(start, gaps, smooth, limit), skin, layered)


def _refined(estimate: Map, points: Map, smooth: MaskedBlur, limit: float) -> Map:
    """Move towards the points in bounded steps, which outliers and steep edges cannot bias."""
    for _ in range(2):
        estimate = estimate + smooth(np.clip(points - estimate, -limit, limit))
    return estimate
