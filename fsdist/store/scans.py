"""Stored scans as workers see them, and reading their voxels and pixels."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import cache, partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fsdist.store.folder import Store
from fsdist.store.packs import Packed
from fsdist.store.read_ahead import read_ahead
from fsdist.store.shards import Shard, read_chunk

Arrays = dict[str, np.ndarray]


class StoredVolume(NamedTuple):
    scan: str
    shard: Shard
    intensity_range: tuple[float, float]
    earlier: Packed | None = None
    """The arrays of the step that this one builds on."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.shard.shape

    @property
    def size(self) -> int:
        return math.prod(self.shape) * np.dtype(self.shard.dtype).itemsize


class StoredPrint(NamedTuple):
    scan: str
    packed: Packed
    ppi: float
    size: int


def stored_volumes(catalog: pd.DataFrame) -> Iterator[StoredVolume]:
    """Describe usable rows of an OCT store's catalog, one at a time."""
    for row in each_row(catalog):
        shape = tuple(map(int, row["shape"].split("x")))
        shard = Shard(row["_volume"], shape, row["_dtype"], int(row["_chunk_rows"]))
        earlier = Packed.of(row) if isinstance(row["_pack"], str) else None
        yield StoredVolume(row["scan"], shard, (row["_low"], row["_high"]), earlier)


def stored_prints(catalog: pd.DataFrame) -> Iterator[StoredPrint]:
    """Describe usable rows of a print store's catalog, one at a time."""
    for row in each_row(catalog):
        yield StoredPrint(row["scan"], Packed.of(row), row["_ppi"], int(row["_bytes"]))


def each_row(rows: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Yield rows as dicts, without making them all at once."""
    names = ["scan", *rows.columns]
    for start in range(0, len(rows), 1024):
        part = rows.iloc[start : start + 1024]
        for values in zip(part.index.tolist(), *(c.tolist() for _, c in part.items()), strict=True):
            yield dict(zip(names, values, strict=True))


def read_bscan(store: Store, volume: StoredVolume, y: int) -> np.ndarray:
    """Return one B-scan, with axes (x, z)."""
    index, row = divmod(y, volume.shard.chunk_rows)
    return read_chunk(store, volume.shard, index)[row]


def read_packed(store: Store, places: Sequence[Packed]) -> Iterator[Callable[[], Arrays]]:
    """Yield a call for each place that returns its arrays. Neighbours share one read."""

    def unpack(place: Packed, pack: Callable[[], np.ndarray]) -> Arrays:
        return place.unpack(pack())

    runs = [list(run) for _, run in groupby(places, lambda place: place.key)]
    with closing(read_ahead(store, [(run[0].shard, 0) for run in runs])) as reads:
        for run, read in zip(runs, reads, strict=True):
            pack = cache(read)
            for place in run:
                yield partial(unpack, place, pack)


def read_arrays(store: Store, rows: pd.DataFrame) -> Iterator[tuple[str, Arrays]]:
    """Yield each scan of `rows` with the arrays that its step kept, in the order of the packs."""
    rows = rows[rows["_pack"].notna()].sort_values("_pack", kind="stable")
    places = [Packed.of(row) for row in each_row(rows.filter(["_pack", "_pack_bytes", "_arrays"]))]
    for scan, read in zip(rows.index.tolist(), read_packed(store, places), strict=True):
        yield scan, read()
