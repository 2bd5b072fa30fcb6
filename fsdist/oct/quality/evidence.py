"""The paper's scores, and the evidence on which a verdict rests. No threshold is used here."""

from itertools import product

import numpy as np

from fsdist.oct.compiled import Map
from fsdist.oct.layers.ascans import SIDE
from fsdist.oct.layers.lengths import ZERO_DELAY_UM
from fsdist.oct.layers.surfaces import Layers
from fsdist.oct.motion.shaking import measure_motion
from fsdist.oct.motion.slip import sideways_moves
from fsdist.oct.quality import paper
from fsdist.oct.quality.coverage import sudden_loss
from fsdist.oct.tiles import tile_slices
from fsdist.profile.scanner import Scanner

METHOD_VERSION = 1

COVERED = 0.95  # of a tile, or of the best tile's cover where none is whole
_NEAREST = 0.005  # the share of the skin that may be strays
_NEAR_GLASS_UM = 150
_LEAST_LOSS = 0.5  # from which `lift_row` is given


def score_layers(layers: Layers, scanner: Scanner) -> dict[str, float | np.ndarray]:
    """Return the scores and the evidence as floats, and the arrays of `MAP_DIMS`."""
    voxel, outer, found = scanner.voxel_um, layers.outer_depth, layers.candidates
    skin = ~np.isnan(outer)
    loss, row = sudden_loss(outer, found.glass, voxel)
    # Away from the glass, the finger's own curves would pass for motion.
    away = outer - found.glass > _NEAR_GLASS_UM / voxel.z
    motion = measure_motion(np.where(away, np.float32(np.nan), outer), found.offset, voxel)
    slip, slide = sideways_moves(found, skin, voxel)
    dead_zone_um = max(scanner.dead_zone_um, ZERO_DELAY_UM)
    return {
        **paper_scores(outer, layers.outer_surface, scanner),
        "field_mm": min(len(outer) * voxel.y, outer.shape[1] * voxel.x) * SIDE / 1000,
        "skin_share": float(skin.mean()) if skin.size else np.nan,
        "skin_loss": loss,
        "lift_row": row if loss >= _LEAST_LOSS else np.nan,
        "clearance_um": _quantile(outer, _NEAREST) * voxel.z - dead_zone_um,
        "motion_um": motion.whole,
        "tremor_um": motion.fast,
        "slip_um": slip,
        "slide_um": slide,
        "inner_contrast": _quantile(found.contrast[skin], 0.5),
        "thickness_um": _quantile(layers.inner_depth - outer, 0.5) * voxel.z,
        "outer_depth": outer,
        "inner_depth": layers.inner_depth,
        "outer_surface": layers.outer_surface,
        "inner_surface": layers.inner_surface,
        "motion": motion.along_y,
    }


def paper_scores(depth: Map, surface: Map, scanner: Scanner) -> dict[str, float | np.ndarray]:
    """Score each tile that skin covers, and the scan by its worst row of tiles."""
    voxel = scanner.voxel_um
    relief = paper.estimation_image(depth, surface, voxel.z)
    rows, columns = tile_slices(len(depth), voxel.y), tile_slices(depth.shape[1], voxel.x)
    tiles = [relief[tile] for tile in product(rows, columns)]
    shares = np.array([np.count_nonzero(tile == tile) / max(tile.size, 1) for tile in tiles])
    scores = np.full((3, len(tiles)), np.nan)
    for index in np.flatnonzero((shares >= COVERED * shares.max()) & (shares > 0)):
        tile = tiles[index]
        scores[:, index] = (
            paper.severe_defect_score(tile),
            paper.slight_shaking_score(tile) if len(tile) > 1 else np.nan,
            paper.mean_distance(tile) * paper.VOXEL_UM / voxel.z,
        )
    qs1, qs2, d_outer = scores.reshape(3, len(rows), len(columns))
    return {
        "qs1": _worst_row(qs1),
        "qs2": _worst_row(qs2),
        "d_outer": _quantile(d_outer, 0.5),
        "tile_skin_share": shares.reshape(qs1.shape).astype(np.float32),
        "tile_qs1": qs1.astype(np.float32),
        "tile_qs2": qs2.astype(np.float32),
        "tile_d_outer": d_outer.astype(np.float32),
    }


def _worst_row(scores: np.ndarray) -> float:
    """The tiles of a row were scanned at one time, so motion spoils them all."""
    return float(np.fmin.reduce([_quantile(row, 0.5) for row in scores]))


def _quantile(values: np.ndarray, share: float) -> float:
    """Return the value at a share of the sorted values that are not NaN, or NaN."""
    known = values[~np.isnan(values)]
    if not known.size:
        return np.nan
    rank = int(share * (known.size - 1))
    known.partition(rank)
    return float(known[rank])
