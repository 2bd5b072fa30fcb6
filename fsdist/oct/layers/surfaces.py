"""From candidates to layers: all that needs the whole field."""

from itertools import product
from typing import NamedTuple

import numpy as np

from fsdist.oct.compiled import Map, Mask
from fsdist.oct.filters import blur
from fsdist.oct.layers.ascans import SIDE
from fsdist.oct.layers.candidates import Candidates
from fsdist.oct.layers.intensity import EIGHT_BITS, GreyScale
from fsdist.oct.layers.neighbours import median_3x3
from fsdist.oct.layers.network import fit_network
from fsdist.oct.layers.refining import EPIDERMIS_UM
from fsdist.oct.tiles import tile_slices
from fsdist.profile.scanner import Scanner, VoxelSize

VERSION = 2  # of the method; results of another are out of date

PAPER_DEPTH_UM = 2500
_PATCH_UM = 300  # a deviation; the odds are pooled over about two ridges
_SURE = 3.0  # log-odds of 20 to 1; no column counts for more, and none is kept against more
_STRAY_UM = 150  # from the columns around, which is more than the highest ridge


class Layers(NamedTuple):
    """Maps of depth in voxels, one value a column. A depth is NaN where its layer is not there."""

    outer_depth: Map
    inner_depth: Map
    outer_surface: Map
    inner_surface: Map
    candidates: Candidates


def fit_layers(candidates: Candidates, scanner: Scanner) -> Layers:
    """Keep the candidates that are likely to be layers, and fit a smooth surface to each."""
    outer, inner = skin_depths(candidates, scanner)
    outer_surface, inner_surface = fit_surface(np.array([outer, inner]), scanner)
    return Layers(outer, inner, outer_surface, inner_surface, candidates)


def skin_depths(candidates: Candidates, scanner: Scanner) -> tuple[Map, Map]:
    """Return both layers' depths without strays. The inner is there only under the outer."""
    voxel, outer, nowhere = scanner.voxel_um, candidates.outer, np.float32(np.nan)
    if not outer.size:
        return outer, candidates.inner
    around = median_3x3(outer)
    outer = np.where(np.abs(outer - around) > _STRAY_UM / voxel.z, around, outer).clip(0)
    outer[~_likely(candidates.outer_odds, voxel)] = nowhere
    inner = np.maximum(median_3x3(candidates.inner), outer + EPIDERMIS_UM / voxel.z)
    inner[~_likely(np.where(np.isnan(outer), 0, candidates.inner_odds), voxel)] = nowhere
    return outer, inner


def volume_scale(candidates: Candidates) -> GreyScale:
    """Return one grey scale for the volume: of the bands with skin, that of the median range."""
    with_skin = (candidates.outer_odds > 0).any(axis=1)
    scales = candidates.scale[with_skin] if with_skin.any() else candidates.scale
    if not len(scales):
        return EIGHT_BITS
    return GreyScale(*scales[np.argsort(scales[:, 2] - scales[:, 0])[len(scales) // 2]].tolist())


def _likely(odds: Map, voxel: VoxelSize) -> Mask:
    spreads = _PATCH_UM / (SIDE * voxel.y), _PATCH_UM / (SIDE * voxel.x)
    return (blur(odds.clip(-_SURE, _SURE), *spreads) > 0) & (odds > -_SURE)


def fit_surface(points: Map, scanner: Scanner) -> Map:
    """Fit the network to each tile of points (..., y, x). A tile with next to no points is NaN."""
    voxel = scanner.voxel_um
    surface = np.empty_like(points)
    rows, columns = points.shape[-2:]
    for tile in product(tile_slices(rows, voxel.y), tile_slices(columns, voxel.x)):
        surface[..., *tile] = fit_network(points[..., *tile], PAPER_DEPTH_UM / voxel.z)
    return surface
