"""The paper's scores, and the evidence on which a verdict rests. No threshold is used here."""

from itertools import product

import numpy as np

from fsdist.oct.filters import Map, median, quantile
from fsdist.oct.layers.ascans import SIDE
from fsdist.oct.layers.surfaces import Layers
from fsdist.oct.quality import paper
from fsdist.oct.quality.bscans import check_bscans
from fsdist.oct.quality.coverage import sudden_loss
from fsdist.oct.quality.setup import setup_evidence
from fsdist.oct.quality.steadiness import measure_steadiness
from fsdist.oct.quality.traces import Traces, probe_columns
from fsdist.oct.quality.usable import measure_ridges
from fsdist.oct.tiles import tile_slices
from fsdist.profile.scanner import Scanner

METHOD_VERSION = 2

COVERED = 0.95  # of a tile, or of the best tile's cover where none is whole
_NEAREST = 0.005  # the share of the skin that may be strays
_ZERO_DELAY_UM = 30  # the scanner's own bright line at z = 0
_LEAST_LOSS = 0.5  # from which `lift_row` is given
_DERMIS_IN_VIEW_UM = 50  # with less, the inner layer cannot be told from the volume's end
_THICK_SKIN_UM = 700  # an inner layer that is missing so near the end may lie beyond it
_TISSUES = np.array([0.4, 0.5, 0.6, 0.7, 1.1, 1.15, 1.2, 1.25])  # in thicknesses of the epidermis


def score_layers(layers: Layers, traces: Traces, scanner: Scanner) -> dict[str, float | np.ndarray]:
    """Return the scores and the evidence as floats, and the maps as arrays."""
    voxel, outer, glass = scanner.voxel_um, layers.outer_depth, layers.candidates.glass
    field_um = (len(outer) * SIDE * voxel.y, outer.shape[1] * SIDE * voxel.x)
    end = traces.probes.shape[2]
    skin, layered = outer == outer, layers.inner_depth < end - _DERMIS_IN_VIEW_UM / voxel.z
    cut_off = ~layered & (outer > end - _THICK_SKIN_UM / voxel.z)

    bscans = check_bscans(traces, skin, voxel.y)
    blank = bscans.blank.reshape(-1, SIDE)
    whole = np.flatnonzero(~blank.any(axis=1))
    loss, band = sudden_loss(outer[whole], glass[whole], voxel)
    steady = measure_steadiness(outer, glass, traces.cues, bscans, voxel)
    air = median(traces.surface[:, 0])
    cues = _ridge_cues(layers, traces, layered, steady.moved_um, voxel.z)
    cues[1::2] -= air
    cues[:, blank.any(axis=1)] = np.nan
    probed = np.s_[:, probe_columns(outer.shape[1])]
    top, bottom = np.fmin(outer, glass) + 0 * outer, np.fmax(outer, layers.inner_depth)
    return {
        **paper_scores(outer, layers.outer_surface, scanner),
        **measure_ridges(cues, bscans.stalled, steady.jumps_um, field_um),
        **steady.evidence,
        **setup_evidence(traces.probes, top[probed], bottom[probed], voxel.z),
        "field_mm": min(field_um) / 1000,
        "skin_share": _share(skin, skin.size),
        "inner_share": _share(layered, np.count_nonzero(skin)),
        "cut_off_share": _share(cut_off, np.count_nonzero(skin)),
        "blank_bscans": float(blank.sum()),
        "blank_share": _share(blank, blank.size),
        "stalled_share": _share(bscans.stalled, len(outer)),
        "skin_loss": loss,
        "lift_row": float(SIDE * whole[band]) if loss >= _LEAST_LOSS else np.nan,
        "clearance_um": quantile(outer, _NEAREST) * voxel.z
        - max(scanner.dead_zone_um, _ZERO_DELAY_UM),
        "inner_contrast": _inner_contrast(traces, outer[probed], layers.inner_depth[probed], air),
        "thickness_um": median(layers.inner_depth - outer) * voxel.z,
        "outer_depth": outer,
        "inner_depth": layers.inner_depth,
        "outer_surface": layers.outer_surface,
        "inner_surface": layers.inner_surface,
        "speckle_renewal": traces.renewal,
    }


def _ridge_cues(
    layers: Layers, traces: Traces, layered: np.ndarray, moved_um: Map, voxel_z_um: float
) -> Map:
    """Return each layer's relief without the finger's motion, and its brightness."""
    outer, inner = layers.outer_depth, np.where(layered, layers.inner_depth, np.float32(np.nan))
    cues = np.empty((4, *outer.shape), np.float32)
    cues[0], cues[2] = outer - layers.outer_surface, inner - layers.inner_surface
    cues[::2] *= voxel_z_um
    cues[::2] -= moved_um[:, None]
    by_band = sum(traces.cues[row::SIDE, 1:] for row in range(SIDE)) / np.float32(SIDE)
    cues[1::2] = by_band.swapaxes(0, 1) + 0 * cues[::2]
    return cues


def _inner_contrast(traces: Traces, outer: Map, inner: Map, air: float) -> float:
    """Compare the middle of the epidermis with as much of the dermis, above the level of air."""
    band, probe = np.nonzero(inner == inner)
    top, thickness = outer[band, probe, None], (inner - outer)[band, probe, None]
    z = np.minimum(top + thickness * _TISSUES, traces.probes.shape[2] - 1).astype(np.intp)
    levels = traces.probes[band[:, None], probe[:, None], z].astype(np.float32)
    epidermis, dermis = (max(median(each) - air, 0) for each in np.split(levels, 2, axis=1))
    return (dermis - epidermis) / (dermis + epidermis or np.nan)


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
