"""The layer maps of all scans as xarray variables that load when they are used."""

from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from xarray.core import indexing

from fsdist.names import is_among
from fsdist.store.contents import SCREEN, Contents
from fsdist.store.folder import Store
from fsdist.store.packs import Packed
from fsdist.store.scans import each_row
from fsdist.store.shards import read_chunk
from fsdist.variables import attributes, screening

MAP_DIMS = {v.name: v.dims for v in screening.VARIABLES if v.dims}


def lazy_maps(contents: Contents, scans: pd.Index) -> xr.Dataset:
    """Return the maps of `scans`, padded with NaN to the largest. A scan without any is NaN."""
    rows = contents.finished(SCREEN)
    rows = rows[is_among(rows.index, scans) & ~rows.index.isin(contents.damaged)]
    packed = {row["scan"]: Packed.of(row) for row in each_row(rows.filter(like="_"))}
    sizes = {dim: 0 for dims in MAP_DIMS.values() for dim in dims}
    for place in packed.values():
        for name, (_, _, shape) in place.places.items():
            for dim, size in zip(MAP_DIMS.get(name, ()), shape, strict=False):
                sizes[dim] = max(sizes[dim], size)
    places = [packed.get(scan) for scan in scans]
    variables = {
        name: xr.Variable(
            ("scan", *dims),
            indexing.LazilyIndexedArray(
                _Maps(contents.store, places, name, [sizes[dim] for dim in dims])
            ),
            attributes(name),
        )
        for name, dims in MAP_DIMS.items()
    }
    centres = {
        axis: (axis, 1 + 3 * np.arange(sizes[axis]), _centre_attributes(axis)) for axis in "yx"
    }
    return xr.Dataset(variables, coords=centres)


def _centre_attributes(axis: str) -> dict[str, str]:
    return {"description": f"The centre of each 3x3 column along {axis}", "units": "voxel"}


class _Maps(xr.backends.BackendArray):
    def __init__(
        self, store: Store, places: list[Packed | None], name: str, sizes: list[int]
    ) -> None:
        self.store, self.places, self.name = store, places, name
        self.shape = (len(places), *sizes)
        self.dtype = np.dtype(np.float32)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> np.ndarray:
        support = indexing.IndexingSupport.OUTER
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._load)

    def _load(self, key: tuple[Any, ...]) -> np.ndarray:
        read_pack = lru_cache(4)(partial(read_chunk, self.store, index=0))
        wanted = [np.arange(size)[part] for size, part in zip(self.shape, key, strict=True)]
        scans, *within = map(np.atleast_1d, wanted)
        maps = np.full((len(scans), *map(len, within)), np.nan, self.dtype)
        for target, scan in zip(maps, scans, strict=True):
            place = self.places[scan]
            stored = place.unpack(read_pack(place.shard)).get(self.name) if place else None
            if stored is not None:
                padded = np.full(self.shape[1:], np.nan, self.dtype)
                padded[tuple(map(slice, stored.shape))] = stored
                target[...] = padded[np.ix_(*within)]
        return maps.reshape([len(part) for part in wanted if part.ndim])
