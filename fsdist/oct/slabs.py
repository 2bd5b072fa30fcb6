"""A user's volume in memory, checked and given its profile."""

import numpy as np
from numpy.typing import ArrayLike

from fsdist.errors import ScanError
from fsdist.locations import Location
from fsdist.profile.scanner import Scanner, scanner_for


def checked(volume: ArrayLike, scanner: Scanner | Location | None) -> tuple[np.ndarray, Scanner]:
    """Return a user's volume as an array, with its profile."""
    voxels = np.asarray(volume)
    if voxels.ndim != 3:
        raise ScanError(f"a volume has the three axes y, x and z, and this has {voxels.ndim}.")
    return voxels, scanner_for(voxels.shape, scanner)
