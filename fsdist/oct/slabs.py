"""A volume in memory, taken slab by slab so that no copy of it is ever whole."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from fsdist.errors import ScanError
from fsdist.locations import Location
from fsdist.oct.compiled import Grey
from fsdist.oct.layers.ascans import SIDE
from fsdist.oct.layers.candidates import Candidates, find_candidates
from fsdist.oct.layers.intensity import intensity_range, to_grey
from fsdist.profile.scanner import Scanner, scanner_for

_SLAB_VOXELS = 2**25


def checked(volume: ArrayLike, scanner: Scanner | Location | None) -> tuple[np.ndarray, Scanner]:
    """Return a user's volume as an array, with its profile."""
    voxels = np.asarray(volume)
    if voxels.ndim != 3:
        raise ScanError(f"a volume has the three axes y, x and z, and this has {voxels.ndim}.")
    return voxels, scanner_for(voxels.shape, scanner)


def grey_slabs(voxels: np.ndarray, scanner: Scanner) -> Iterator[tuple[int, Grey]]:
    """Yield the first row of each slab, and the slab in grey. Slabs hold whole bands."""
    rows = SIDE * max(1, _SLAB_VOXELS // max(1, SIDE * voxels.shape[1] * voxels.shape[2]))
    levels = scanner.intensity_range or intensity_range(voxels)
    for start in range(0, max(len(voxels), 1), rows):
        yield start, to_grey(voxels[start : start + rows], levels)


def volume_candidates(voxels: np.ndarray, scanner: Scanner) -> Candidates:
    parts = [find_candidates(slab, scanner) for _, slab in grey_slabs(voxels, scanner)]
    return Candidates(*map(np.concatenate, zip(*parts, strict=True)))
