"""The table of results as an xarray dataset, and as a file that plain xarray opens."""

import pandas as pd
import xarray as xr

import fsdist
from fsdist.locations import Location
from fsdist.store.contents import Contents
from fsdist.store.folder import Store
from fsdist.store.table import table_of
from fsdist.variables import attributes

RESULTS_FILE = "results.nc"


def open_results(store: Location | Store, *, maps: bool = False) -> xr.Dataset:
    """Return a store's results and metadata along `scan`, one row for every input.

    A missing number is NaN and missing text is "". With `maps`, the layer maps of an OCT store
    come too. They load when they are used, padded with NaN to the size of the largest scan.
    """
    contents = Contents(Store.open(store, "oct" if maps else None))
    results = as_dataset(table_of(contents))
    if maps:
        from fsdist.store.maps import lazy_maps

        results = results.merge(lazy_maps(contents, results.indexes["scan"]), join="exact")
    return results


def as_dataset(table: pd.DataFrame) -> xr.Dataset:
    """Describe each column of a table that is indexed by scan."""

    def variable(name: str, column: pd.Series | pd.Index) -> xr.Variable:
        if isinstance(column.dtype, pd.StringDtype):
            values = column.to_numpy(dtype=object, na_value="")
        elif isinstance(column.dtype, pd.api.extensions.ExtensionDtype):
            values = column.to_numpy(dtype=float, na_value=float("nan"))
        else:
            values = column.to_numpy(copy=True)
        return xr.Variable("scan", values, attributes(name))

    return xr.Dataset(
        {name: variable(name, column) for name, column in table.items()},
        coords={"scan": variable("scan", table.index)},
        attrs={"source": f"fsdist {fsdist.__version__}"},
    )


def publish(contents: Contents) -> pd.DataFrame:
    """Replace the store's results file, in one step, and return the table that it holds."""
    store = contents.store
    ended_runs = None
    # A run that ends meanwhile may have published a newer table than the one we write over it.
    while ended_runs != (ended_runs := store.keys("runs")):
        contents = contents.refreshed()
        table = table_of(contents)
        store.write(RESULTS_FILE, as_netcdf(as_dataset(table)))
    return table


def as_netcdf(results: xr.Dataset) -> memoryview:
    # HDF5 takes a slash in a name for a group.
    names = {name: str(name).replace("/", "_") for name in results.data_vars if "/" in str(name)}
    return results.rename(names).to_netcdf(engine="h5netcdf")
