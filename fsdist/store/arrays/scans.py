"""Stored scans as workers see them."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fsdist.store.arrays.packs import PLACE_COLUMNS, Arrays, Packed, read_packed
from fsdist.store.arrays.shards import Shard
from fsdist.store.folder import Store

_ROWS_AT_ONCE = 1024  # few enough to cost no memory, and enough to hide pandas' overhead


class Source(NamedTuple):
    """The user's own file or folder of a scan that was ingested in place."""

    input: str
    """What the listing said of it, as JSON."""
    layout: str
    digest: str | None
    """Of its content, once that has been read."""


class Scan(NamedTuple):
    """A volume or a print, and where it lies. It is cheap to send to a worker."""

    scan: str
    shape: tuple[int, ...]
    dtype: str
    ppi: float
    place: Shard | Packed | Source
    needed: tuple[Packed | None, ...] = ()
    """The arrays of the measures that the one in hand needs."""
    known: dict[str, Any] | None = None
    """Their other results."""

    @property
    def size(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize


def stored_scans(catalog: pd.DataFrame) -> Iterator[Scan]:
    """Describe rows of a catalog that did not fail, one at a time."""
    for row in each_row(catalog):
        shape, dtype = tuple(map(int, row["shape"].split("x"))), row.get("_dtype", "uint8")
        place: Shard | Packed | Source | None = packed_in(row)
        if "_volume" in row:
            place = Shard(row["_volume"], shape, dtype, int(row["_chunk_rows"]))
        place = place or Source(row["_file"], row["_layout"], row.get("_digest"))
        yield Scan(row["scan"], shape, dtype, row.get("_ppi", math.nan), place)


def packed_in(row: dict[str, Any]) -> Packed | None:
    return Packed.of(row) if isinstance(row.get("_pack"), str) else None


def each_row(rows: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Yield rows as dicts, without making them all at once. Missing bookkeeping is left out."""
    names = ["scan", *rows.columns]
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        part = rows.iloc[start : start + _ROWS_AT_ONCE]
        for values in zip(part.index.tolist(), *(c.tolist() for _, c in part.items()), strict=True):
            cells = zip(names, values, strict=True)
            yield {name: v for name, v in cells if name[0] != "_" or (v is not pd.NA and v == v)}


def in_stored_order(rows: pd.DataFrame) -> pd.DataFrame:
    """Bring together the rows whose arrays share a file. Within one they lie by name."""
    return rows.sort_values("_pack", kind="stable")


def read_arrays(store: Store, rows: pd.DataFrame) -> Iterator[tuple[str, Arrays]]:
    """Yield each scan of `rows` with the arrays that its step kept, in the order of the packs."""
    rows = in_stored_order(rows[rows["_pack"].notna()])
    places = [Packed.of(row) for row in each_row(rows.filter(PLACE_COLUMNS))]
    for scan, read in zip(rows.index.tolist(), read_packed(store, places), strict=True):
        yield scan, read()
