"""The table of results as one netCDF file, which plain xarray opens."""

import io

import h5netcdf
import h5py
import numpy as np
import pandas as pd

import fsdist
from fsdist.store.contents import Contents
from fsdist.store.table import as_array, table_of
from fsdist.variables import attributes

RESULTS_FILE = "results.nc"


def publish(contents: Contents) -> None:
    """Replace the store's results file, in one step."""
    store = contents.store
    ended_runs = None
    # A run that ends meanwhile may have published a newer table than the one we write over it.
    while ended_runs != (ended_runs := store.keys("runs")):
        contents = contents.refreshed()
        store.write(RESULTS_FILE, _as_netcdf(table_of(contents)))


def _as_netcdf(table: pd.DataFrame) -> memoryview:
    # Not through xarray, which cannot write to memory while a default dask client exists.
    content = io.BytesIO()
    with h5netcdf.File(content, "w") as file:
        file.attrs["source"] = f"fsdist {fsdist.__version__}"
        file.dimensions["scan"] = len(table)
        for name, column in table.reset_index().items():
            _add_variable(file, name, column)
    return content.getbuffer()


def _add_variable(file: h5netcdf.File, name: str, column: pd.Series) -> None:
    described = attributes(name)
    if isinstance(column.dtype, pd.StringDtype):
        values, dtype = as_array(column.str.replace("\0", "")), h5py.string_dtype()
    elif column.dtype == bool:
        values, dtype = as_array(column), np.dtype(np.int8)
        described["dtype"] = "bool"  # how xarray knows
    else:
        values, dtype = as_array(column), np.dtype(np.float64)
    variable = file.create_variable(name, ("scan",), dtype)
    variable[:] = values.astype(dtype)
    variable.attrs.update(described)
