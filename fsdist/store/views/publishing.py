"""The table of results as one netCDF file, which plain xarray opens."""

import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

import fsdist
from fsdist.locations import writing
from fsdist.store.arrays.packs import PLACE_COLUMNS
from fsdist.store.arrays.shards import PRINTS
from fsdist.store.digests import digest_of
from fsdist.store.scanners import SCANNER_FILE
from fsdist.store.views.contents import Contents
from fsdist.store.views.spooling import each_part_of, spooled
from fsdist.store.views.table import as_array, table_of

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
        try:
            _write_results(contents)
        except PermissionError:
            if sys.platform != "win32":
                raise
            return  # an analyst has the file open, and the next run will publish
        store.write(_MADE_FROM, stamp)


def _write_results(contents: Contents) -> None:
    store = contents.store
    with writing(f"{store.url}/{RESULTS_FILE}", store.scratch) as file:
        if store.is_local:
            _write_netcdf(contents, file)
            return
        with tempfile.TemporaryFile() as local:  # HDF5 goes back and forth in its file
            _write_netcdf(contents, local)
            local.seek(0)
            shutil.copyfileobj(local, file)


def _stamp(contents: Contents) -> bytes:
    store = contents.store
    files = [path.rpartition("/")[2] for path in store.fs.find(store.path("records"))]
    return digest_of(sorted(files), str(store.read_if_there(SCANNER_FILE))).encode()


def _write_netcdf(contents: Contents, target: IO[bytes]) -> None:
    import h5netcdf  # not through xarray, which would hold the whole table

    described: dict[str, dict[str, str]] = {}
    count = 0

    def tables() -> Iterator[pd.DataFrame]:
        nonlocal count
        for part in contents.parts():
            table = table_of(part)
            described.update({name: part.attributes(name) for name in ("scan", *table)})
            count += len(table)
            yield pd.concat([table, _places(part)], axis="columns")

    with spooled(tables()) as table, h5netcdf.File(target, "w") as file:
        file.attrs["source"] = f"fsdist {fsdist.__version__}"
        arrays = file.create_group("arrays")
        file.dimensions["scan"] = arrays.dimensions["scan"] = count
        for field in table.schema:
            if field.name in described:
                _add_column(file, field.name, table, field, described[field.name])
            if field.name == "scan" or field.name not in described:
                _add_column(arrays, field.name.lstrip("_"), table, field, {})


def _places(contents: Contents) -> pd.DataFrame:
    """Say which zarr array holds each scan and, for a print, where along its first axis."""
    catalog = contents.catalog
    if contents.store.kind == "oct":
        return catalog.reindex(columns=["_volume"]).astype("str").set_axis(["_array"], axis=1)
    rows = catalog[catalog["_pack"].str.startswith(PRINTS)].reindex(
        columns=[*PLACE_COLUMNS, "_bytes"]
    )
    offsets = [json.loads(text)["pixels"][0] for text in rows["_arrays"].tolist()]
    positions = (offsets // rows["_bytes"]).reindex(catalog.index).fillna(-1).astype(int)
    return pd.DataFrame({"_array": rows["_pack"], "_position": positions}, catalog.index)


def _add_column(
    group: "h5netcdf.Group", name: str, table: Any, field: pa.Field, described: dict[str, str]
) -> None:
    import h5py

    kind = field.type
    if is_text := pa.types.is_string(kind) or pa.types.is_large_string(kind):
        dtype = h5py.string_dtype()
    elif pa.types.is_timestamp(kind):
        dtype, described = float, described | {"units": "seconds since 1970-01-01"}
    elif kind == pa.bool_() and not field.nullable:
        dtype, described = np.int8, described | {"dtype": "bool"}  # how xarray knows
    else:
        dtype = np.int64 if pa.types.is_integer(kind) and not field.nullable else float
    variable = group.create_variable(name, ("scan",), dtype)
    variable.attrs.update(described)
    start = 0
    for column in each_part_of(table, field.name):
        cells = column.to_pandas()
        if is_text:
            cells = cells.astype("str").str.replace("\0", "")
        values = as_array(cells)
        if values.dtype.kind == "M":
            values = (values - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        variable[start : start + len(values)] = values.astype(dtype)
        start += len(values)
