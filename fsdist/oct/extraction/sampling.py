"""The slab step: voxels to a few numbers for each cell of neighbouring A-scans.

Each B-scan is sampled on its own, so the result does not depend on how a volume is cut, and a
finger that jumps between two B-scans is not blurred.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fsdist.oct.compiled import Grey, Indices
from fsdist.oct.extraction.cells import Spans, measure_cells, patch_profiles
from fsdist.oct.extraction.filters import Map, Taps, filtered, taps_at
from fsdist.oct.extraction.guide import Guide
from fsdist.oct.layers.ascans import SIDE
from fsdist.profile.scanner import Scanner

CELL_UM = 32  # narrower than a sweat duct, and than a pixel at 500 ppi
PROFILE_UM = 1300  # deep enough for thick skin under a thick film
PATCH_UM = 400
PROFILES_IN_A_PATCH = 3

_WIDEST_CELL = _MOST_CELLS = 16  # so that a patch's sum fits 16 bits


class Samples(NamedTuple):
    """Maps of B-scans by cells, NaN off the skin. Depths are voxels below the guide's shape."""

    outer_depth: Map
    outer_brightness: Map
    inner_depth: Map
    inner_brightness: Map
    upper_epidermis: Map  # mean brightness
    lower_epidermis: Map
    profiles: Map  # (some B-scans, patch, z): mean brightness from just above the outer layer


def spans_in_voxels(scanner: Scanner) -> Spans:
    return Spans(*(max(1, round(um / scanner.voxel_um.z)) for um in Spans()))


def cell_starts(columns: int, scanner: Scanner) -> tuple[Indices, int]:
    """Return the first A-scan of each cell, and the cells' width. They cover every A-scan."""
    width = min(columns, _WIDEST_CELL, max(1, round(CELL_UM / scanner.voxel_um.x)))
    return np.linspace(0, columns - width, -(-columns // width)).round().astype(np.intp), width


def sample_slab(slab: Grey, first_row: int, guide: Guide, scanner: Scanner) -> Samples:
    """Sample the B-scans from `first_row` on, which have the grey scale of the detector."""
    voxel = scanner.voxel_um
    starts, width = cell_starts(slab.shape[1], scanner)
    rows = np.arange(first_row, first_row + len(slab))
    along_y = _from_grid(rows, guide.shape.shape[0])
    along_x = _from_grid(starts + (width - 1) / 2, guide.shape.shape[1])
    shape, thickness, skin = (
        filtered(each, along_y, along_x) for each in (guide.shape, guide.thickness, guide.skin)
    )
    shape[skin < 0.5] = np.nan
    offset = guide.offset[np.minimum(rows // SIDE, len(guide.offset) - 1)]

    slab, spans = np.ascontiguousarray(slab).view(), spans_in_voxels(scanner)
    slab.flags.writeable = False  # one compiled version serves both kinds of array
    maps = measure_cells(slab, starts, width, shape, offset, thickness, spans, scanner.cover_glass)
    profiled = np.flatnonzero(rows % max(1, round(PATCH_UM / PROFILES_IN_A_PATCH / voxel.y)) == 0)
    tops = maps[0, profiled] + shape[profiled] - 2 * spans.band
    cells = min(_MOST_CELLS, max(1, round(PATCH_UM / voxel.x / width)))
    length = min(round(PROFILE_UM / voxel.z), slab.shape[2])
    profiles = patch_profiles(slab, profiled, starts, width, tops, cells, length)
    return Samples._make([*maps, profiles])


def join_samples(parts: Sequence[Samples]) -> Samples:
    if len(parts) == 1:
        return parts[0]
    return Samples(*(np.concatenate(each) for each in zip(*parts, strict=True)))


def _from_grid(voxels: np.ndarray, length: int) -> Taps:
    return taps_at((voxels - SIDE // 2) / SIDE, length)
