"""How each kind of export is written, and known again. Libraries load as they are needed."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Hashable, Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd
import pyarrow as pa
from fsspec import AbstractFileSystem

from fsdist.analysis.exports.destination import Recogniser
from fsdist.spreadsheets import write_csv
from fsdist.store.digests import digest_of
from fsdist.store.views.contents import Contents

if TYPE_CHECKING:
    import xarray as xr

# Holds a digest of the variables' names, so an export that its user has added to is left alone.
_MARK = "fsdist_export"
_CSV_START = b'"scan","status","reason","shape"'

_CHUNK_BYTES = 2**20  # so that a reader of one scan's map reads little more


class Format(NamedTuple):
    write: Callable[[Contents, pd.DataFrame, bool, Path], None]
    is_export: Recogniser
    holds_maps: bool = False
    is_folder: bool = False


def _mark(names: Iterable[object]) -> str:
    return digest_of(sorted(map(str, names)))


def _write_csv(_: Contents, table: pd.DataFrame, _maps: bool, path: Path) -> None:
    with path.open("wb") as file:
        write_csv(table.reset_index(), file)


def _is_csv_export(fs: AbstractFileSystem, path: str) -> bool:
    """A spreadsheet or pandas that saved the file again would have dropped these quotes."""
    return fs.cat_file(path, start=0, end=len(_CSV_START)) == _CSV_START


def _write_parquet(contents: Contents, table: pd.DataFrame, _maps: bool, path: Path) -> None:
    from pyarrow import parquet

    columns = pa.Table.from_pandas(table.reset_index(), preserve_index=False)
    fields = [field.with_metadata(contents.attributes(field.name)) for field in columns.schema]
    schema = pa.schema(fields, {_MARK: _mark(columns.column_names)})
    parquet.write_table(columns.cast(schema), path)


def _is_parquet_export(fs: AbstractFileSystem, path: str) -> bool:
    from pyarrow import parquet

    with fs.open(path, "rb") as file:
        schema = parquet.read_schema(file)
    return (schema.metadata or {})[_MARK.encode()].decode() == _mark(schema.names)


def _dataset(contents: Contents, table: pd.DataFrame, maps: bool) -> xr.Dataset:
    from fsdist.arrays.results import as_dataset

    results = as_dataset(contents, table, maps)
    if table.empty:  # or text with no rows would be written as numbers
        for variable in results.data_vars.values():
            if variable.dtype == object:
                results[variable.name] = variable.astype(str)
        results["scan"] = results["scan"].astype(str)
    return results.assign_attrs({_MARK: _mark(results.variables)})


def _write_netcdf(contents: Contents, table: pd.DataFrame, maps: bool, path: Path) -> None:
    results = _dataset(contents, table, maps)
    packing = {"zlib": True, "complevel": 1, "shuffle": True}
    encoding = {
        name: {"chunksizes": chunks, **packing} for name, chunks in _chunks(results).items()
    }
    with _in_this_process():
        results.to_netcdf(path, engine="h5netcdf", encoding=encoding)


def _is_netcdf_export(fs: AbstractFileSystem, path: str) -> bool:
    import h5netcdf

    with fs.open(path, "rb") as file, h5netcdf.File(file, "r") as root:
        return root.attrs[_MARK] == _mark([*root.variables, *root.groups])


def _write_zarr(contents: Contents, table: pd.DataFrame, maps: bool, path: Path) -> None:
    results = _dataset(contents, table, maps)
    for name, chunks in _chunks(results).items():
        results[name] = results[name].chunk(scan=chunks[0])
    # Version 2 opens in every xarray, and with no warning about its consolidated metadata.
    with _in_this_process():
        results.to_zarr(path, zarr_format=2, consolidated=True)


def _is_zarr_export(fs: AbstractFileSystem, path: str) -> bool:
    names = {entry.rpartition("/")[2] for entry in fs.ls(path, detail=False)}
    arrays = names - {".zattrs", ".zgroup", ".zmetadata", ".DS_Store"}
    return json.loads(fs.cat_file(f"{path}/.zattrs"))[_MARK] == _mark(arrays)


def _chunks(results: xr.Dataset) -> dict[Hashable, tuple[int, ...]]:
    chunks = {}
    for name, values in results.items():
        if values.chunks and values.size:
            scans = _CHUNK_BYTES // (math.prod(values.shape[1:]) * values.dtype.itemsize)
            chunks[name] = (max(1, min(scans, len(values))), *values.shape[1:])
    return chunks


def _in_this_process() -> AbstractContextManager[object]:
    """The file is on this disk, which the workers of a user's default client may not see."""
    import dask

    return dask.config.set(scheduler="threads")


FORMATS = {
    ".csv": Format(_write_csv, _is_csv_export),
    ".parquet": Format(_write_parquet, _is_parquet_export),
    ".nc": Format(_write_netcdf, _is_netcdf_export, holds_maps=True),
    ".zarr": Format(_write_zarr, _is_zarr_export, holds_maps=True, is_folder=True),
}
