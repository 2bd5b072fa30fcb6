"""Signs that a volume was read with the wrong axes, grey scale or direction of depth."""

import numpy as np

from fsdist.oct.filters import Map, median, row_medians

_BANDS = 16  # with eight probes each, they are enough for shares and medians
_BLOCK = 8  # voxels whose mean has little speckle left
_EXTREME = 0.02  # the share of blocks that hold the surface
_CLEAR_UM = 60  # from a layer, to be clear of its reflection
_BESIDE_UM = 200  # what is compared of the air above and the tissue below
_TISSUE_UM = 700  # the same from the surface, to take in the dermis
_FEW = 0.1  # of the probes


def setup_evidence(
    probes: np.ndarray, top: Map, bottom: Map, voxel_z_um: float
) -> dict[str, float]:
    """Judge A-scans with axes (band, probe, z), and the first and last layer found in each."""
    some = np.s_[:: 1 + len(probes) // _BANDS]
    depth = probes.shape[2] // _BLOCK * _BLOCK
    if not probes.size or not depth:
        return dict.fromkeys(("depth_structure", "grey_skew", "depth_order"), np.nan)
    voxels = probes[some, :, :depth].astype(np.float32)
    blocks = voxels.reshape(*voxels.shape[:2], -1, _BLOCK) @ np.full(_BLOCK, 1 / _BLOCK, "f4")
    ranked = np.sort(blocks[np.isfinite(blocks)]) if np.isfinite(blocks).any() else np.zeros(1)
    dark, middle, bright = ranked[
        (np.array([_EXTREME, 0.5, 1 - _EXTREME]) * len(ranked)).astype(int)
    ]
    # Hot voxels and marks for missing data end here.
    blocks = (np.fmin(np.fmax(blocks, dark), bright) - dark) / (bright - dark + 1e-30)
    return {
        "depth_structure": _depth_structure(blocks),
        "grey_skew": float((bright + dark - 2 * middle) / (bright - dark + 1e-30)),
        "depth_order": _depth_order(blocks, top[some], bottom[some], voxel_z_um),
    }


def _depth_structure(blocks: Map) -> float:
    """Air, skin and darkness follow each other along z, and little changes along y or x."""
    by_ascan = blocks.mean(axis=2)
    along_z = blocks.mean(axis=(0, 1)).var()
    sideways = max(by_ascan.mean(axis=0).var(), by_ascan.mean(axis=1).var())
    chance = 0.01 * blocks.var() + 1e-12  # so that noise gets a half
    return float((along_z + chance) / (along_z + sideways + 2 * chance))


def _depth_order(blocks: Map, top: Map, bottom: Map, voxel_z_um: float) -> float:
    """Tissue lies under the skin, and air above it. Return how much brighter the tissue is."""
    found, beside_um = top == top, _BESIDE_UM
    if found.mean() < _FEW:
        # The detector may find no skin in a scan that is upside down, but its surface is bright.
        found, beside_um = blocks.max(axis=2) == 1, _TISSUE_UM
        top = bottom = (blocks.argmax(axis=2) + 0.5) * _BLOCK
    away = (_CLEAR_UM + np.linspace(0, beside_um, 5)) / voxel_z_um
    places = np.concatenate([top[found, None] - away, bottom[found, None] + away], axis=1) / _BLOCK
    # The zero-delay line and its mirror images light up the first blocks.
    seen = (places >= 2) & (places < blocks.shape[2])
    levels = np.take_along_axis(blocks[found], (places * seen).astype(np.intp), axis=1)
    sides = row_medians(np.where(seen, levels, np.nan).reshape(-1, len(away))).reshape(-1, 2)
    return median(sides[:, 1] - sides[:, 0])
