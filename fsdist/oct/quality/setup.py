"""Signs that a volume was read with the wrong axes, grey scale or direction of depth."""

import numpy as np

from fsdist.oct.filters import Map, median, row_medians

_BANDS = 16  # with eight probes each, they are enough for shares and medians
_BLOCK = 8  # voxels whose mean has little speckle left
_EXTREME = 0.02  # the share of blocks that hold the surface
_FIRST_BLOCK = 2  # the zero-delay line and its mirror images light up those before
_CLEAR_UM = 60  # from a layer, to be clear of its reflection
_BESIDE_UM = np.linspace(_CLEAR_UM, 260, 4)[:, None]  # where air and tissue are compared
_TISSUES = np.array([[0.4, 0.5, 0.6, 0.7], [1.1, 1.15, 1.2, 1.25]])  # in thicknesses of the skin
_PROBES = 100  # enough for a median
_TISSUE_UM = 700  # from the surface, to take in the dermis
_FEW = 0.1  # of the probes


def layer_contrasts(
    probes: np.ndarray, top: Map, outer: Map, inner: Map, air: float, voxel_z_um: float
) -> tuple[float, float]:
    """Return `depth_order` and `inner_contrast` from A-scans with axes (band, probe, z).

    Tissue lies under the skin, and air above its `top`, which may be a glass. The first is their
    difference as a share of the surface's height, and the second compares dermis and epidermis.
    """
    band, probe = np.nonzero(outer == outer)
    if len(band) <= _FEW * outer.size:
        return np.nan, np.nan
    band, probe = (each[:: 1 + len(each) // _PROBES] for each in (band, probe))
    top, outer, inner = (each[band, probe] for each in (top, outer, inner))
    beside, thickness = _BESIDE_UM / voxel_z_um, inner - outer
    within = outer + _TISSUES[..., None] * thickness
    z = np.array([top - beside, np.fmax(outer, inner) + beside, outer + 0 * beside, *within])
    seen = (z >= _FIRST_BLOCK * _BLOCK) & (z < probes.shape[2])
    levels = np.where(seen, probes[band, probe, np.where(seen, z, 0).astype(np.intp)], np.nan)
    above, below, surface, epidermis, dermis = row_medians(levels.reshape(len(z), -1)).tolist()
    order = (below - above) / (max(surface, above, below) - min(above, below) or 1)
    epidermis, dermis = max(epidermis - air, 0), max(dermis - air, 0)
    # Skin that is too near the top or the bottom to tell is given the benefit of the doubt.
    return order if order == order else 0.0, (dermis - epidermis) / (dermis + epidermis or np.nan)


def setup_evidence(probes: np.ndarray, voxel_z_um: float, has_skin: bool) -> dict[str, float]:
    """Look at A-scans with axes (band, probe, z) for why a scan shows no ridges."""
    some = np.s_[:: 1 + len(probes) // _BANDS]
    depth = probes.shape[2] // _BLOCK * _BLOCK
    if not probes.size or not depth:
        return {}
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
        "grey_skew": max(
            float((bright + dark - 2 * middle) / (bright - dark + 1e-30)), _line_skew(blocks)
        ),
    } | ({} if has_skin else {"depth_order": _depth_order(blocks, voxel_z_um)})


def _line_skew(blocks: Map) -> float:
    """Thin lines are bright, even where padding with zeros leaves most of a volume above black."""
    bend = 2 * blocks[..., 2:-2] - blocks[..., :-4] - blocks[..., 4:]
    up, down = bend.max(axis=2, initial=0), -bend.min(axis=2, initial=0)
    # A line bends twice as much at its peak as at its foot.
    return float(np.clip(3 * (up - down).sum() / ((up + down).sum() + 1e-30), -1, 1))


def _depth_structure(blocks: Map) -> float:
    """Air, skin and darkness follow each other along z, and little changes along y or x."""
    by_ascan = blocks.mean(axis=2)
    along_z = blocks.mean(axis=(0, 1)).var()
    sideways = max(by_ascan.mean(axis=0).var(), by_ascan.mean(axis=1).var())
    chance = 0.01 * blocks.var() + 1e-12  # so that noise gets a half
    return float((along_z + chance) / (along_z + sideways + 2 * chance))


def _depth_order(blocks: Map, voxel_z_um: float) -> float:
    """The detector may find no skin in a scan that is upside down, but its surface is bright."""
    found, near = blocks.max(axis=2) == 1, np.linspace(_CLEAR_UM, _TISSUE_UM, 5) / voxel_z_um
    peak = (blocks[found].argmax(axis=1)[:, None] + 0.5) * _BLOCK
    far = np.maximum(peak - near - 2 * _TISSUE_UM / voxel_z_um, _FIRST_BLOCK * _BLOCK)
    above, below, beyond = _levels(blocks[found], [peak - near, peak + near, far])
    # Tissue fades again, and a noise floor that falls with depth does not.
    return median(np.maximum(below, beyond) - above)


def _levels(ascans: Map, stretches: list[Map]) -> Map:
    """Return the median level of each A-scan at each set of depths, or NaN out of range."""
    places = np.concatenate(stretches, axis=1) / _BLOCK
    seen = (places >= _FIRST_BLOCK) & (places < ascans.shape[1])
    levels = np.take_along_axis(ascans, (places * seen).astype(np.intp), axis=1)
    by_stretch = np.where(seen, levels, np.nan).reshape(-1, stretches[0].shape[1])
    return row_medians(by_stretch).reshape(-1, len(stretches)).T
