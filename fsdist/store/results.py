"""The table of results as an xarray dataset."""

import pandas as pd
import xarray as xr

import fsdist
from fsdist.locations import Location
from fsdist.store.contents import Contents
from fsdist.store.folder import Store
from fsdist.store.maps import lazy_maps
from fsdist.store.table import as_array, table_of
from fsdist.variables import attributes


def open_results(store: Location | Store, *, maps: bool = False) -> xr.Dataset:
    """Return a store's results and metadata along `scan`, one row for every input.

    A missing number is NaN and missing text is "". With `maps`, the layer maps of an OCT store
    come too. They load when they are used, padded with NaN to the size of the largest scan.
    """
    contents = Contents(Store.open(store, "oct" if maps else None))
    results = as_dataset(table_of(contents))
    if maps:
        results = results.merge(lazy_maps(contents, results.indexes["scan"]), join="exact")
    return results


def as_dataset(table: pd.DataFrame) -> xr.Dataset:
    """Describe each column of a table that is indexed by scan."""
    return xr.Dataset(
        {name: ("scan", as_array(column), attributes(name)) for name, column in table.items()},
        coords={"scan": ("scan", as_array(table.index), attributes("scan"))},
        attrs={"source": f"fsdist {fsdist.__version__}"},
    )
