"""Both layers in each 3x3 column, band by band: all that needs the voxels."""

from typing import NamedTuple

import numpy as np

from fsdist.errors import ScanError
from fsdist.oct.compiled import Curve, Map
from fsdist.oct.layers import cells
from fsdist.oct.layers.ascans import SIDE, sum_columns
from fsdist.oct.layers.glass import fit_glass, inside_tissue, skin_under_glass
from fsdist.oct.layers.intensity import Voxels, grey_scales
from fsdist.oct.layers.paths import best_paths
from fsdist.oct.layers.refining import dermis_onset, fixed_lines, line_edges
from fsdist.oct.layers.scoring import network, score_cells
from fsdist.oct.layers.scratch import reusing_memory
from fsdist.profile.scanner import Scanner

DEEPEST = 30_000  # voxels; no scanner has so many, so the axes are in another order
_SHALLOWEST = 32  # voxels; fewer cannot show air, epidermis and dermis
_GROUP_VOXELS = 2**25  # searched at once, so that their sums stay in the processor's cache
_NEVER = -99  # log-odds


class Candidates(NamedTuple):
    """What each band of three B-scans shows. Maps are (band, column), and depths in voxels."""

    outer: Map  # the most likely depth, even where the odds are against there being a layer
    inner: Map
    glass: Map  # NaN without one
    outer_odds: Map  # the log-odds that the layer is there
    inner_odds: Map
    scale: Curve  # (band, 3): the band's `GreyScale`


def find_candidates(slab: Voxels, scanner: Scanner) -> Candidates:
    """Search each band of a slab of raw voxels on its own. Spare rows and A-scans are left out."""
    bands, columns, depth = slab.shape[0] // SIDE, slab.shape[1] // SIDE, slab.shape[2]
    if depth > DEEPEST:
        raise ScanError(
            f"A-scans of {depth} voxels are past the limit of {DEEPEST}. Check the profile's axes."
        )
    maps, scales = np.empty((5, bands, columns), np.float32), np.empty((bands, 3))
    maps.T[:] = 0, 0, np.nan, _NEVER, _NEVER
    band_voxels = SIDE * slab.shape[1] * depth
    together = max(1, _GROUP_VOXELS // max(1, band_voxels))
    for first in range(0, bands, together):
        group = slice(first, min(first + together, bands))
        voxels = np.ascontiguousarray(slab[SIDE * group.start : SIDE * group.stop])
        by_band = voxels.reshape(len(voxels) // SIDE, band_voxels)
        scales[group] = grey_scales(by_band, scanner.intensity_range)
        if columns and depth >= _SHALLOWEST:
            with reusing_memory():
                maps[:, group] = [each.T for each in _search(voxels, scales[group], scanner)]
    return Candidates._make([*maps, scales])


def _search(voxels: Voxels, scales: Curve, scanner: Scanner) -> tuple[Map, ...]:
    """Return the maps of `Candidates`, with axes (column, band)."""
    voxel, on_glass = scanner.voxel_um, scanner.cover_glass
    sums = sum_columns(voxels, scales, voxel.x)
    grid = cells.grid_for(sums.shape[1], sums.shape[2], voxel)
    picture, least = cells.mean_cells(sums, grid)
    lines = fixed_lines(least, voxel)

    views = cells.outer_views(picture)
    odds = score_cells(
        views, network("outer_on_glass" if on_glass else "outer_in_air"), 1 + on_glass
    )
    outer_path, outer_odds = best_paths(odds[0])
    if on_glass:
        path, glass_odds = best_paths(odds[1])
        cut_off = inside_tissue(views, path)
        outer_path[cut_off], glass_odds[cut_off] = 0, _NEVER
    surface = np.rint(outer_path)
    under_it = cells.inner_views(views, surface.astype(np.int64))
    thickness, inner_odds = best_paths(score_cells(under_it, network("inner"), 1)[0])
    # Where the skin ends, the path beyond it has no say in the columns between.
    paths = grid.in_voxels(np.array([outer_path, surface + thickness]))
    trust = np.exp(outer_odds.clip(-10, 0))
    outer, inner, trust, outer_odds, inner_odds = grid.in_columns(
        *paths * trust, trust, outer_odds, inner_odds
    )
    outer, inner = outer / trust, inner / trust

    if on_glass:
        glass = fit_glass(sums, grid.columns[:, 1], grid.in_voxels(path), glass_odds > 0, voxel)
        outer, pane = skin_under_glass(sums, outer, glass, voxel), glass.depth
    else:
        top, bottom = line_edges(sums, outer, voxel, lines=lines)
        outer, pane = (top + bottom) / 2, np.full_like(outer, np.nan)
    return outer, dermis_onset(sums, lines, inner, outer, voxel), pane, outer_odds, inner_odds
