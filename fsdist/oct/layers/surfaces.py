"""From candidates to layers: all that needs the whole field."""

from itertools import product
from typing import NamedTuple

import numpy as np

from fsdist.oct.compiled import Map, Mask
from fsdist.oct.layers.candidates import Candidates
from fsdist.oct.layers.neighbours import median_3x3
from fsdist.oct.layers.network import fit_network
from fsdist.oct.tiles import tile_slices
from fsdist.profile.scanner import Scanner

PAPER_DEPTH_UM = 2500
_TISSUE_OVER_NOISE = 2.0
_SURFACE_OVER_NOISE = 5.0
_TISSUE_SHARE = 0.03  # of the surface's level; the tail of a bare glass is fainter
_FAINTEST_GREY = 0.3  # what rounding alone can give
_STRAY_UM = 150
_NOWHERE = np.float32(-1e6)


class Layers(NamedTuple):
    """Maps of depth in voxels, one value a column. The depths are NaN where there is no skin."""

    outer_depth: Map
    inner_depth: Map
    outer_surface: Map
    inner_surface: Map
    candidates: Candidates


def fit_layers(candidates: Candidates, scanner: Scanner) -> Layers:
    """Keep the candidates that lie on skin, and fit a smooth surface to each layer."""
    outer, inner = skin_depths(candidates, scanner)
    return Layers(
        outer, inner, fit_surface(outer, scanner), fit_surface(inner, scanner), candidates
    )


def skin_depths(candidates: Candidates, scanner: Scanner) -> tuple[Map, Map]:
    """Return both layers' candidates without strays, and NaN where there is no skin."""
    skin = _skin(candidates)
    outer = _known(candidates.outer)
    around = median_3x3(outer)
    stray = np.abs(outer - around) > _STRAY_UM / scanner.voxel_um.z
    outer = _on_skin(np.where(stray, around, outer), skin)
    inner = _on_skin(median_3x3(_known(candidates.inner)), outer >= 0)
    return outer, inner


def _skin(candidates: Candidates) -> Mask:
    """Skin is a surface with tissue under it, in most of the columns around."""
    least = np.maximum(_TISSUE_OVER_NOISE * candidates.noise, _FAINTEST_GREY)[:, None]
    has_tissue = candidates.tissue > np.maximum(least, _TISSUE_SHARE * candidates.peak)
    has_surface = candidates.peak > _SURFACE_OVER_NOISE * candidates.noise[:, None]
    return median_3x3(median_3x3((has_tissue & has_surface).astype(np.float32))) > 0


def _known(depth: Map) -> Map:
    return np.fmax(depth, _NOWHERE)


def _on_skin(depth: Map, skin: Mask) -> Map:
    return np.where(skin & (depth >= 0), depth, np.float32(np.nan))


def fit_surface(points: Map, scanner: Scanner) -> Map:
    """Fit the paper's network to each tile. A tile with next to no points is NaN."""
    voxel = scanner.voxel_um
    surface = np.empty_like(points)
    rows, columns = points.shape
    for tile in product(tile_slices(rows, voxel.y), tile_slices(columns, voxel.x)):
        surface[tile] = fit_network(np.ascontiguousarray(points[tile]), PAPER_DEPTH_UM / voxel.z)
    return surface
