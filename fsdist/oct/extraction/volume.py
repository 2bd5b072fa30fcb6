"""A volume to its prints, sweat glands and signs of a fake."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from fsdist.errors import ScanError
from fsdist.locations import Location
from fsdist.measure import Measure, joined
from fsdist.oct.extraction.finishing import METHOD_VERSION, finish_extraction
from fsdist.oct.extraction.guide import Guide, make_guide
from fsdist.oct.extraction.prints import PPI
from fsdist.oct.extraction.sampling import Samples, sample_slab
from fsdist.oct.filters import Map
from fsdist.oct.layers import surfaces
from fsdist.oct.layers.ascans import SIDE
from fsdist.oct.layers.intensity import GreyScale, to_grey
from fsdist.oct.quality.bscans import STALLED
from fsdist.oct.slabs import checked
from fsdist.profile.scanner import Scanner
from fsdist.variables import DERIVED, VARIABLES, attributes, extraction, with_derived

if TYPE_CHECKING:
    import xarray as xr


def _sampled(
    slab: np.ndarray, first_row: int, prepared: Guide, grey_scale: Map, scanner: Scanner
) -> Samples:
    return sample_slab(to_grey(slab, GreyScale(*grey_scale)), first_row, prepared, scanner)


def _finished(
    parts: list[Samples],
    speckle_renewal: Map,
    shape: tuple[int, ...],
    scanner: Scanner,
    repair: bool = True,
) -> dict[str, Any]:
    stalled = np.append(speckle_renewal < STALLED, False).repeat(SIDE)[: shape[0]]
    found = finish_extraction(joined(parts), stalled, shape, scanner, repair)._asdict()
    return {name: value for name, value in found.items() if name not in DERIVED}


EXTRACT = Measure(
    "extract",
    version={"method": METHOD_VERSION, "layers": surfaces.VERSION},
    kind="oct",
    variables=extraction.VARIABLES,
    needs=["screen"],
    prepare=make_guide,
    per_slab=_sampled,
    finish=_finished,
)


def extract_prints(
    volume: ArrayLike, scanner: Scanner | Location | None = None, *, repair: bool = True
) -> "xr.Dataset":
    """Return the outer and the inner print of an OCT volume, and what else it shows.

    The prints are 8-bit images of the whole field at 500 ppi, with dark ridges and rows along y.
    They are flat grey where a layer shows no ridges, and white where there is no skin.

    Parameters
    ----------
    volume : array
        Voxels with axes (y, x, z).
    scanner : str, path or Scanner, optional
        The profile. Only volumes of 200x200x512 have a default.
    repair : bool
        Take the finger's motion out of the prints, both along z and sideways.

    Returns
    -------
    xarray.Dataset
        The prints, the skin's mask, the motion, the sweat glands and the signs of a fake.

    Examples
    --------
    >>> found = fsdist.extract_prints(fsdist.simulate_volume(seed=1)[0])
    >>> found.inner_print.shape, bool(found.repaired)
    ((79, 79), False)
    """
    import xarray as xr  # jobs do without it, and start sooner

    voxels, profile = checked(volume, scanner)
    if not voxels.size:
        raise ScanError(f"the volume is {'x'.join(map(str, voxels.shape))}, and has no voxels.")
    measure = replace(EXTRACT, finish=partial(_finished, repair=repair))
    found = measure(voxels, scanner=profile)
    variables = {
        name: xr.Variable(VARIABLES[name].dims, np.asarray(value), attributes(name), fastpath=True)
        for name, value in with_derived(found).items()
    }
    return xr.Dataset(variables, attrs={"ppi": PPI})
