"""The table of results as one netCDF file, which plain xarray opens."""

import io
import json
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

import fsdist
from fsdist.store.contents import Contents
from fsdist.store.digests import digest_of
from fsdist.store.scanners import SCANNER_FILE
from fsdist.store.shards import PRINTS
from fsdist.store.table import as_array, table_of

if TYPE_CHECKING:
    import h5netcdf

RESULTS_FILE = "results.nc"
_MADE_FROM = "results.stamp"


def publish(contents: Contents) -> None:
    """Replace the store's results file in one step, unless it is up to date."""
    store = contents.store
    stamp = _stamp(contents)
    if store.read_if_there(_MADE_FROM) == stamp and store.fs.exists(store.path(RESULTS_FILE)):
        return
    ended_runs = None
    # A run that ends meanwhile may have published a newer table than the one we write over it.
    while ended_runs != (ended_runs := store.keys("runs")):
        contents = contents.refreshed()
        stamp = _stamp(contents)
        store.write(RESULTS_FILE, _as_netcdf(contents))
        store.write(_MADE_FROM, stamp)


def _stamp(contents: Contents) -> bytes:
    store = contents.store
    files = [path.rpartition("/")[2] for path in store.fs.find(store.path("records"))]
    return digest_of(sorted(files), str(store.read_if_there(SCANNER_FILE))).encode()


def _as_netcdf(contents: Contents) -> memoryview:
    import h5netcdf  # not through xarray, which cannot write to memory beside a dask client

    content = io.BytesIO()
    with h5netcdf.File(content, "w") as file:
        file.attrs["source"] = f"fsdist {fsdist.__version__}"
        table = table_of(contents).reset_index()
        _add_columns(file, table, {name: contents.attributes(name) for name in table})
        _add_columns(file.create_group("arrays"), _places(contents.catalog), {})
    return content.getbuffer()


def _places(catalog: pd.DataFrame) -> pd.DataFrame:
    """Say which zarr array holds each scan and, for a print, where along its first axis."""
    stacks = catalog["_pack"].where(catalog["_pack"].str.startswith(PRINTS))
    places = pd.DataFrame({"array": catalog.get("_volume", stacks).astype("str")})
    if stacks.notna().any():
        rows = catalog[stacks.notna()]
        offsets = [json.loads(text)["pixels"][0] for text in rows["_arrays"].tolist()]
        places["position"] = (
            (offsets // rows["_bytes"]).reindex(places.index).fillna(-1).astype(int)
        )
    return places.rename_axis("scan").reset_index()


def _add_columns(group: "h5netcdf.Group", table: pd.DataFrame, described: dict[str, dict]) -> None:
    import h5py

    group.dimensions["scan"] = len(table)
    for name, column in table.items():
        attributes = described.get(name, {})
        is_text = isinstance(column.dtype, pd.StringDtype)
        values = as_array(column.str.replace("\0", "") if is_text else column)
        if values.dtype == bool:
            values, attributes["dtype"] = values.astype(np.int8), "bool"  # how xarray knows
        elif values.dtype.kind == "M":
            values = (values - np.datetime64(0, "s")) / np.timedelta64(1, "s")
            attributes["units"] = "seconds since 1970-01-01"
        dtype = h5py.string_dtype() if is_text else values.dtype
        variable = group.create_variable(name, ("scan",), dtype)
        variable[:] = values.astype(dtype)
        variable.attrs.update(attributes)
