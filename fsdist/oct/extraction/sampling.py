"""The slab step: voxels to a few numbers for each cell of neighbouring A-scans.

Each B-scan is sampled on its own, so the result does not depend on how a volume is cut, and a
finger that jumps between two B-scans is not blurred.
"""

from typing import NamedTuple

import numpy as np

from fsdist.oct.compiled import Grey, Indices
from fsdist.oct.extraction.cells import Spans, measure_cells, patch_profiles
from fsdist.oct.extraction.guide import Guide
from fsdist.oct.filters import Map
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
    layered: Map  # the share of nearby columns in which screening found an inner layer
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
    smooth = np.stack([guide.shape, guide.thickness, guide.skin, guide.layered])
    shape, thickness, skin, layered = _at_cells(smooth, rows, starts + (width - 1) / 2)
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
    return Samples._make([*maps, layered, profiles])


def _at_cells(maps: Map, rows: np.ndarray, columns: np.ndarray) -> Map:
    """Interpolate maps of 3x3 columns. A matrix product would round by the slab's size."""
    for axis, voxels in ((1, rows), (2, columns)):
        last = maps.shape[axis] - 1
        place = np.clip((voxels - SIDE // 2) / SIDE, 0, last)
        before = place.astype(np.intp)
        part = (place - before).astype(np.float32).reshape(-1, *[1] * (2 - axis))
        low, high = maps.take(before, axis), maps.take(np.minimum(before + 1, last), axis)
        maps = low + part * (high - low)
    return maps
