"""The arrays that measures have kept, along `scan`."""

from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from fsdist.arrays.lazy import lazy_rows, padded
from fsdist.measure import BAND
from fsdist.store.arrays.packs import PLACE_COLUMNS, Packed, read_packed
from fsdist.store.arrays.scans import each_row, packed_in
from fsdist.store.folder import Store
from fsdist.store.views.contents import Contents
from fsdist.variables import DERIVED, built_in_maps, with_derived


def lazy_maps(contents: Contents, scans: pd.Index) -> xr.Dataset:
    """Return the maps of `scans`, each padded to the largest."""
    described = {variable.name: variable for variable in built_in_maps(contents.store.kind)}
    places: dict[str, list[Packed | None]] = {name: [] for name in described}
    for step in contents.steps:
        if maps := {n: v for n, v in contents.variables_of(step).items() if v.kind == "map"}:
            described |= maps
            places |= dict.fromkeys(maps, places_of(contents, step, scans))
    stored = {name: _stored(name, places[name]) for name in described}
    sizes: dict[str, int] = {}
    for name, variable in described.items():
        for _, own in stored[name]:
            for dim, size in zip(variable.dims, own, strict=False):
                sizes[dim] = max(size, sizes.get(dim, 0))
    variables = {}
    for name, variable in described.items():
        shape = [sizes.get(dim, 0) for dim in variable.dims]
        fill = _fill(name, {dtype for dtype, _ in stored[name]})
        load = partial(
            stacked, contents.store, places[name] or [None] * len(scans), name, shape, fill
        )
        values = lazy_rows(load, (len(scans), *shape), fill.dtype)
        variables[name] = xr.Variable(("scan", *variable.dims), values, variable.attributes)
    centres = {axis: _centres(axis, sizes.get(axis, 0)) for axis in "yx"}
    return xr.Dataset(variables, centres if contents.store.kind == "oct" else None)


def places_of(contents: Contents, step: str, scans: pd.Index) -> list[Packed | None]:
    rows = contents.finished(step)
    rows = rows[~rows.index.isin(contents.damaged)].reindex(index=scans, columns=PLACE_COLUMNS)
    return [packed_in(row) for row in each_row(rows)]


def stacked(
    store: Store,
    places: list[Packed | None],
    name: str,
    shape: list[int],
    fill: np.generic,
    rows: range,
) -> np.ndarray:
    """Read one array of each of some scans, pack by pack."""
    wanted = places[rows.start : rows.stop]
    order = sorted(range(len(wanted)), key=lambda n: ((place := wanted[n]) and place.shard) or ())
    stack = np.empty((len(wanted), *shape), fill.dtype)
    for number, read in zip(order, read_packed(store, [wanted[n] for n in order]), strict=True):
        arrays = with_derived(read()) if name in DERIVED else read()
        stack[number] = padded([arrays.get(name)], shape, fill)[0]
    return stack


def _stored(name: str, places: list[Packed | None]) -> set[tuple[str, tuple[int, ...]]]:
    """Return the data types and shapes in which scans have a map."""
    source = DERIVED[name][0] if name in DERIVED else name
    found = (place.places.get(source) for place in places if place)
    return {(each[1], tuple(each[2])) for each in found if each}


def _fill(name: str, dtypes: set[str]) -> np.generic:
    """Images are padded with white, masks with False, and all else with NaN."""
    if name in DERIVED or dtypes == {"bool"}:
        return np.False_
    if name.endswith("_print") and dtypes <= {"uint8"}:
        return np.uint8(255)
    return np.result_type(np.float32, *dtypes).type("nan")


def _centres(axis: str, size: int) -> xr.Variable:
    described = {"description": f"The centre of each 3x3 column along {axis}", "units": "voxel"}
    return xr.Variable(axis, BAND // 2 + BAND * np.arange(size), described)
