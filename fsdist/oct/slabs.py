"""A volume and its slabs, as the detector takes them."""

import numpy as np
from numpy.typing import ArrayLike

from fsdist.errors import ScanError
from fsdist.locations import Location
from fsdist.measure import joined, slabs_of
from fsdist.oct.compiled import Grey
from fsdist.oct.layers.candidates import Candidates, find_candidates
from fsdist.oct.layers.intensity import grey_scale, to_grey
from fsdist.profile.scanner import Scanner, scanner_for


def checked(volume: ArrayLike, scanner: Scanner | Location | None) -> tuple[np.ndarray, Scanner]:
    """Return a user's volume as an array, with its profile."""
    voxels = np.asarray(volume)
    if voxels.ndim != 3:
        raise ScanError(f"a volume has the three axes y, x and z, and this has {voxels.ndim}.")
    return voxels, scanner_for(voxels.shape, scanner)


def grey_slab(slab: np.ndarray, scanner: Scanner) -> Grey:
    """Return some voxels in a grey scale of their own, as for a picture."""
    return to_grey(slab, grey_scale(slab, scanner.intensity_range))


def volume_candidates(voxels: np.ndarray, scanner: Scanner) -> Candidates:
    return joined([find_candidates(slab, scanner) for _, slab in slabs_of(voxels)])
