"""How each kind of export is written, and known again. Libraries load as they are needed."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from fsspec import AbstractFileSystem

from fsdist.spreadsheets import write_csv
from fsdist.store.digests import digest_of
from fsdist.variables import attributes

if TYPE_CHECKING:
    import xarray as xr

# Holds a digest of the variables' names, so an export that its user has added to is left alone.
_MARK = "fsdist_export"
_CSV_START = b'"scan","status","reason","shape"'

_CHUNK_BYTES = 2**20
_CHUNKS_AT_ONCE = 32


class Format(NamedTuple):
    write: Callable[[pd.DataFrame, Path], None]
    is_export: Callable[[AbstractFileSystem, str], bool]
    add_maps: Callable[[xr.Dataset, Path], None] | None = None
    is_folder: bool = False


def _mark(names: Iterable[object]) -> str:
    return digest_of(sorted(map(str, names)))


def _write_csv(table: pd.DataFrame, path: Path) -> None:
    with path.open("wb") as file:
        write_csv(table.reset_index(), file)


def _is_csv_export(fs: AbstractFileSystem, path: str) -> bool:
    """A spreadsheet or pandas that saved the file again would have dropped these quotes."""
    return fs.cat_file(path, start=0, end=len(_CSV_START)) == _CSV_START


def _write_parquet(table: pd.DataFrame, path: Path) -> None:
    from pyarrow import parquet

    columns = pa.Table.from_pandas(table.reset_index(), preserve_index=False)
    fields = [field.with_metadata(attributes(field.name)) for field in columns.schema]
    schema = pa.schema(fields, {_MARK: _mark(columns.column_names)})
    parquet.write_table(columns.cast(schema), path)


def _is_parquet_export(fs: AbstractFileSystem, path: str) -> bool:
    from pyarrow import parquet

    with fs.open(path, "rb") as file:
        schema = parquet.read_schema(file)
    return (schema.metadata or {})[_MARK.encode()].decode() == _mark(schema.names)


def _dataset(table: pd.DataFrame) -> xr.Dataset:
    from fsdist.store.results import as_dataset

    results = as_dataset(table)
    if table.empty:  # or text with no rows would be written as numbers
        for variable in results.data_vars.values():
            if variable.dtype == object:
                results[variable.name] = variable.astype(str)
        results["scan"] = results["scan"].astype(str)
    return results.assign_attrs({_MARK: _mark(results.variables)})


def _write_netcdf(table: pd.DataFrame, path: Path) -> None:
    _dataset(table).to_netcdf(path, engine="h5netcdf")


def _is_netcdf_export(fs: AbstractFileSystem, path: str) -> bool:
    import h5netcdf

    with fs.open(path, "rb") as file, h5netcdf.File(file, "r") as root:
        return root.attrs[_MARK] == _mark([*root.variables, *root.groups])


def _add_netcdf_maps(maps: xr.Dataset, path: Path) -> None:
    import h5netcdf

    maps.coords.to_dataset().to_netcdf(path, "a", engine="h5netcdf")
    with h5netcdf.File(path, "a") as root:
        for dim in maps.sizes.keys() - root.dimensions.keys():
            root.dimensions[dim] = maps.sizes[dim]
        for name, values in maps.items():
            storage = {"chunks": _chunks(values), "compression": "gzip", "compression_opts": 1}
            target = root.create_variable(
                name, values.dims, values.dtype, fillvalue=np.nan, shuffle=True, **storage
            )
            target.attrs.update(values.attrs)
            _copy(values, target)
        root.attrs[_MARK] = _mark(root.variables)


def _write_zarr(table: pd.DataFrame, path: Path) -> None:
    # Version 2 opens in every xarray, and with no warning about its consolidated metadata.
    _dataset(table).to_zarr(path, zarr_format=2, consolidated=True)


def _is_zarr_export(fs: AbstractFileSystem, path: str) -> bool:
    names = {entry.rpartition("/")[2] for entry in fs.ls(path, detail=False)}
    arrays = names - {".zattrs", ".zgroup", ".zmetadata", ".DS_Store"}
    return json.loads(fs.cat_file(f"{path}/.zattrs"))[_MARK] == _mark(arrays)


def _add_zarr_maps(maps: xr.Dataset, path: Path) -> None:
    import zarr

    maps.coords.to_dataset().to_zarr(path, mode="a", zarr_format=2)
    root = zarr.open_group(path, mode="r+", use_consolidated=False)
    for name, values in maps.items():
        target = root.create_array(
            str(name),
            shape=values.shape,
            dtype=values.dtype,
            chunks=_chunks(values),
            fill_value=np.nan,
            attributes=values.attrs | {"_ARRAY_DIMENSIONS": list(map(str, values.dims))},
        )
        _copy(values, target)
    root.attrs.update(_dataset_attributes(root.array_keys()))
    zarr.consolidate_metadata(path)


def _dataset_attributes(names: Iterable[object]) -> dict[str, Any]:
    from fsdist import __version__

    return {"source": f"fsdist {__version__}", _MARK: _mark(names)}


def _chunks(values: xr.DataArray) -> tuple[int, ...]:
    within = [max(1, size) for size in values.shape[1:]]
    scans = _CHUNK_BYTES // (math.prod(within) * values.dtype.itemsize)
    return (max(1, min(scans, len(values))), *within)


def _copy(values: xr.DataArray, target: Any) -> None:
    """Copy a few chunks at a time, since the maps of a database do not fit in memory."""
    step = _chunks(values)[0] * _CHUNKS_AT_ONCE
    for start in range(0, len(values) if values.size else 0, step):
        block = values[start : start + step].to_numpy()
        target[start : start + len(block)] = block


FORMATS = {
    ".csv": Format(_write_csv, _is_csv_export),
    ".parquet": Format(_write_parquet, _is_parquet_export),
    ".nc": Format(_write_netcdf, _is_netcdf_export, _add_netcdf_maps),
    ".zarr": Format(_write_zarr, _is_zarr_export, _add_zarr_maps, is_folder=True),
}
