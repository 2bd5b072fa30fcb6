"""One volume in memory to its prints, sweat glands and signs of a fake."""

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from fsdist.errors import ScanError
from fsdist.locations import Location
from fsdist.oct.extraction.finishing import finish_extraction
from fsdist.oct.extraction.guide import make_guide
from fsdist.oct.extraction.prints import PPI
from fsdist.oct.extraction.sampling import join_samples, sample_slab
from fsdist.oct.layers.surfaces import skin_depths
from fsdist.oct.slabs import checked, grey_slabs, volume_candidates
from fsdist.profile.scanner import Scanner
from fsdist.variables import attributes

_DIMS = {
    "outer_print": ("row", "column"),
    "inner_print": ("row", "column"),
    "skin_mask": ("row", "column"),
    "finger_motion": ("bscan",),
    "gland_y": ("gland",),
    "gland_x": ("gland",),
}


def extract_prints(
    volume: ArrayLike, scanner: Scanner | Location | None = None, *, repair: bool = True
) -> xr.Dataset:
    """Return the outer and inner print of a volume with axes (y, x, z), and what else it shows.

    The prints are 8-bit images of the whole field at 500 ppi, with dark ridges and rows along y.
    Unless `repair` is off, the finger's motion along z is taken out of them.
    """
    voxels, profile = checked(volume, scanner)
    if not voxels.size:
        raise ScanError(f"the volume is {'x'.join(map(str, voxels.shape))}, and has no voxels.")
    guide = make_guide(*skin_depths(volume_candidates(voxels, profile), profile), profile)
    parts = [sample_slab(slab, y, guide, profile) for y, slab in grey_slabs(voxels, profile)]
    found = finish_extraction(join_samples(parts), voxels.shape, profile, repair)
    variables = {
        name: xr.Variable(_DIMS.get(name, ()), np.asarray(value), attributes(name), fastpath=True)
        for name, value in found._asdict().items()
    }
    return xr.Dataset(variables, attrs={"ppi": PPI})
