"""The nine features of one print, as a labelled dataset."""

import xarray as xr
from numpy.typing import ArrayLike

from fsdist.prints.measures import measure_print
from fsdist.variables import attributes


def print_features(image: ArrayLike, ppi: float) -> xr.Dataset:
    """Measure the nine features of Silva, Marana and Paulino in a print with dark ridges.

    Parameters
    ----------
    image : array
        Grey levels along (y, x).
    ppi : float
        Its resolution.

    Raises
    ------
    ScanError
        With the reason, for a blank or tiny image.

    Examples
    --------
    >>> ridges = 128 + 100 * np.sin(0.7 * np.hypot(*np.mgrid[:150, :150]))
    >>> len(fsdist.print_features(ridges, ppi=500))
    9
    """
    measures = measure_print(image, ppi)
    return xr.Dataset(
        {name: ((), value, attributes(name)) for name, value in measures.items()},
        attrs={"ppi": ppi},
    )
