"""The table of results as an xarray dataset."""

import pandas as pd
import xarray as xr

import fsdist
from fsdist.locations import Location
from fsdist.store.folder import Store
from fsdist.store.views.contents import Contents
from fsdist.store.views.table import as_array, table_of


def open_results(store: Location | Store, *, maps: bool = False) -> xr.Dataset:
    """Return a store's results and metadata along `scan`, one row for every input.

    Parameters
    ----------
    store : path or URL
        A store of either kind.
    maps : bool
        Add every map, backed by dask and padded to the largest scan: prints with white, masks
        with False, and the others with NaN.

    Returns
    -------
    Dataset
        In which a missing number is NaN, and missing text is "".

    Examples
    --------
    >>> np.save("finger.npy", np.zeros((3, 3, 3)))
    >>> _ = fsdist.ingest_oct("finger.npy", "store")
    >>> fsdist.open_results("store")["status"].item()
    'pending'
    """
    contents = Contents(Store.open(store))
    return as_dataset(contents, table_of(contents), maps)


def as_dataset(contents: Contents, table: pd.DataFrame, maps: bool = False) -> xr.Dataset:
    """Describe each column of some rows of a store's table."""
    results = xr.Dataset(
        {
            name: ("scan", as_array(cells), contents.attributes(name))
            for name, cells in table.items()
        },
        coords={"scan": ("scan", as_array(table.index), contents.attributes("scan"))},
        attrs={"source": f"fsdist {fsdist.__version__}"},
    )
    if not maps:
        return results
    from fsdist.arrays.maps import lazy_maps  # with dask

    found = lazy_maps(contents, table.index)
    # Metadata may have the name of a map's axis, such as `row`.
    clashes = {name: f"user_{name}" for name in results.data_vars if name in (*found, *found.dims)}
    return results.rename(clashes).merge(found, join="exact")
