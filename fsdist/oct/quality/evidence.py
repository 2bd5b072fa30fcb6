"""The paper's scores, and the evidence on which a verdict rests. No threshold is used here."""

from itertools import product

import numpy as np

from fsdist.oct.compiled import lean_kernel
from fsdist.oct.filters import Map, blur, median, quantile
from fsdist.oct.layers.ascans import SIDE
from fsdist.oct.layers.intensity import GreyScale
from fsdist.oct.layers.surfaces import Layers, volume_scale
from fsdist.oct.quality import paper
from fsdist.oct.quality.bscans import check_bscans
from fsdist.oct.quality.coverage import sudden_loss
from fsdist.oct.quality.setup import layer_contrasts, setup_evidence
from fsdist.oct.quality.steadiness import measure_steadiness
from fsdist.oct.quality.traces import Traces, probe_columns
from fsdist.oct.quality.usable import measure_ridges
from fsdist.oct.tiles import tile_slices
from fsdist.profile.scanner import Scanner, VoxelSize

METHOD_VERSION = 2

COVERED = 0.95  # of a tile, or of the best tile's cover where none is whole
_NEAREST = 0.005  # the share of the skin that may be strays
_EDGE_UM, _INSIDE = 200, 0.9  # a blur's deviation, and the share of skin that it must see
_ZERO_DELAY_UM = 30  # the scanner's own bright line at z = 0
_LEAST_LOSS = 0.5  # from which `lift_row` is given
_DERMIS_IN_VIEW_UM = 50  # with less, the inner layer cannot be told from the volume's end
_THICK_SKIN_UM = 700  # an inner layer that is missing so near the end may lie beyond it


def score_layers(layers: Layers, traces: Traces, scanner: Scanner) -> dict[str, float | np.ndarray]:
    """Return the scores and the evidence as floats, and the maps as arrays."""
    voxel, outer, glass = scanner.voxel_um, layers.outer_depth, layers.candidates.glass
    field_um = (len(outer) * SIDE * voxel.y, outer.shape[1] * SIDE * voxel.x)
    end = traces.probes.shape[2]
    skin, layered = outer == outer, layers.inner_depth < end - _DERMIS_IN_VIEW_UM / voxel.z
    inner = np.where(layered, layers.inner_depth, np.float32(np.nan))
    cut_off = ~layered & (outer > end - _THICK_SKIN_UM / voxel.z)

    bscans = check_bscans(traces, skin, voxel.y)
    blank = bscans.blank.reshape(-1, SIDE).any(axis=1)
    whole = np.flatnonzero(~blank)
    loss, band = sudden_loss(outer[whole], glass[whole], voxel)
    scale = volume_scale(layers.candidates)
    levels, air = _in_decibels(traces, bscans.air, scale)
    steady = measure_steadiness(layers, levels, bscans.blank, voxel)

    cues = np.empty((4, *outer.shape), np.float32)
    moved = np.where(blank | bscans.stalled, np.float32(np.nan), steady.moved_um)
    _fill_cues(
        outer - layers.outer_surface,
        inner - layers.inner_surface,
        levels.cues,
        moved,
        voxel.z,
        air,
        cues,
    )
    ridges = measure_ridges(cues, steady.jumps_um, field_um)

    probed = np.s_[:, probe_columns(outer.shape[1])]
    top = np.minimum(outer[probed], np.fmin(outer[probed], glass[probed]))
    order, contrast = layer_contrasts(
        traces.probes, top, outer[probed], inner[probed], bscans.air, voxel.z
    )
    setup = {"depth_order": order, "depth_structure": np.nan, "grey_skew": np.nan}
    if not (ridges["usable_share"] and order > 0):
        setup |= setup_evidence(traces.probes, voxel.z, has_skin=order == order)
    skin_area, dead_zone_um = int(np.count_nonzero(skin)), max(scanner.dead_zone_um, _ZERO_DELAY_UM)
    return {
        **paper_scores(outer, layers.outer_surface, scanner),
        **ridges,
        **steady.evidence,
        **setup,
        "field_mm": min(field_um) / 1000,
        "skin_share": _share(skin, skin.size),
        "inner_share": _share(layered, skin_area),
        "cut_off_share": _share(cut_off, skin_area),
        "blank_bscans": float(np.count_nonzero(bscans.blank)),
        "blank_share": _share(bscans.blank, len(bscans.blank)),
        "stalled_share": _share(bscans.stalled, len(outer)),
        "skin_loss": loss,
        "lift_row": float(SIDE * whole[band]) if loss >= _LEAST_LOSS else np.nan,
        "clearance_um": quantile(_within(outer, voxel), _NEAREST) * voxel.z - dead_zone_um,
        "inner_contrast": contrast,
        "thickness_um": median(layers.inner_depth - outer) * voxel.z,
        "outer_depth": outer,
        "inner_depth": layers.inner_depth,
        "outer_surface": layers.outer_surface,
        "inner_surface": layers.inner_surface,
        "speckle_renewal": traces.renewal,
        "grey_scale": np.array(scale),
    }


def _in_decibels(traces: Traces, air: float, scale: GreyScale) -> tuple[Traces, float]:
    """In amplitudes and powers, a few bright speckles would outweigh the ridges."""
    if scale.knee >= scale.white:
        return traces, air
    cues = traces.cues.copy()
    cues[:, 1:] = np.log1p(np.maximum(cues[:, 1:] - air, 0) / (scale.knee - scale.black))
    return traces._replace(cues=cues), 0.0


@lean_kernel
def _fill_cues(
    outer: Map, inner: Map, traces: Map, moved_um: Map, voxel_um: float, air: float, cues: Map
) -> None:
    """Give each layer its relief without the finger's motion, and its brightness above the air."""
    for layer, relief in enumerate((outer, inner)):
        for band in range(len(relief)):
            y, cue = SIDE * band, 1 + layer
            for x in range(relief.shape[1]):
                depth = relief[band, x] * np.float32(voxel_um) - moved_um[band]
                level = traces[y, cue, x] + traces[y + 1, cue, x] + traces[y + 2, cue, x]
                cues[2 * layer, band, x] = depth
                cues[2 * layer + 1, band, x] = (
                    level / np.float32(SIDE) - np.float32(air) + 0 * depth
                )


def _within(outer: Map, voxel: VoxelSize) -> Map:
    """Leave out the skin's edge, where the detector may stray to the lines near z = 0."""
    skin = outer == outer
    if skin.all():
        return outer
    return outer[blur(skin, _EDGE_UM / (SIDE * voxel.y), _EDGE_UM / (SIDE * voxel.x)) > _INSIDE]


def _share(flags: np.ndarray, among: int) -> float:
    return np.count_nonzero(flags) / among if among else np.nan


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
        "d_outer": median(d_outer),
        "tile_skin_share": shares.reshape(qs1.shape).astype(np.float32),
        "tile_qs1": qs1.astype(np.float32),
        "tile_qs2": qs2.astype(np.float32),
        "tile_d_outer": d_outer.astype(np.float32),
    }


def _worst_row(scores: np.ndarray) -> float:
    """The tiles of a row were scanned at one time, so motion spoils them all."""
    return float(np.fmin.reduce([median(row) for row in scores]))
