"""The nine features of one print, as a labelled dataset."""

import xarray as xr
from numpy.typing import ArrayLike

from fsdist.prints.measures import measure_print
from fsdist.variables import attributes


def print_features(image: ArrayLike, ppi: float) -> xr.Dataset:
    """Measure the nine features of Silva, Marana and Paulino in a print with dark ridges.

    Raises ScanError, with the reason, for a blank or tiny image.
    """
    measures = measure_print(image, ppi)
    return xr.Dataset(
        {name: ((), value, attributes(name)) for name, value in measures.items()},
        attrs={"ppi": ppi},
    )
