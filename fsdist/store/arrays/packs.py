"""The small arrays of many scans in one zarr array.

Prints of one size form a stack with axes (scan, y, x), and a chunk for each. Maps and feature
vectors, whose shapes and types differ, form a pack: bytes in one chunk. In both, a scan's arrays
are known by their offsets, and never move.
"""

import json
import math
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache, partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from fsdist.store.arrays.read_ahead import READ_BYTES, read_ahead
from fsdist.store.arrays.shards import (
    PACKS,
    PRINTS,
    Shard,
    read_chunk,
    write_chunks,
    write_document,
)
from fsdist.store.digests import scan_key
from fsdist.store.folder import FILES_AT_ONCE, Store

Row = dict[str, Any]
Arrays = dict[str, np.ndarray]
Places = dict[str, list[Any]]
"""For each of a scan's arrays: its offset in bytes, its data type and its shape."""

PLACE_COLUMNS = ["_pack", "_pack_bytes", "_arrays"]
PACK_BYTES = READ_BYTES
_ALIGNMENT = 16  # the widest data type


class Packed(NamedTuple):
    """Where one scan's arrays lie: in which chunk, and where within it."""

    shard: Shard
    chunk: int
    places: Places

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> "Packed":
        key, size, places = row["_pack"], int(row["_pack_bytes"]), json.loads(row["_arrays"])
        if key.startswith(PACKS):
            return cls(Shard(key, (size,), "uint8", size), 0, places)
        offset, dtype, shape = places["pixels"]
        each = math.prod(shape)
        stack = Shard(key, (size // each, *shape), dtype, 1)
        return cls(stack, offset // each, {"pixels": [0, dtype, shape]})

    def unpack(self, chunk: np.ndarray) -> Arrays:
        """Return this scan's arrays as views of its chunk."""
        return {
            name: np.frombuffer(chunk, dtype, math.prod(shape), offset).reshape(shape)
            for name, (offset, dtype, shape) in self.places.items()
        }

    def read(self, store: Store) -> Arrays:
        return self.unpack(read_chunk(store, self.shard, self.chunk))


def read_packed(store: Store, places: Sequence[Packed | None]) -> Iterator[Callable[[], Arrays]]:
    """Yield a call for each place that returns its arrays. Neighbours share one read."""

    def unpack(place: Packed, chunk: Callable[[], np.ndarray]) -> Arrays:
        return place.unpack(chunk())

    chunks = [chunk for chunk, _ in groupby(place[:2] for place in places if place)]
    with closing(read_ahead(store, chunks)) as reads:
        held = None
        for place in places:
            if place and place[:2] != held:
                held, chunk = place[:2], cache(next(reads))
            yield partial(unpack, place, chunk) if place else dict


def pack_arrays(store: Store, step: str, rows: Iterable[Row]) -> list[Row]:
    """Move the arrays in `rows` into packs, and return rows that say where they went."""
    packed = []
    for group in _groups(rows):
        content, places = bytearray(), [Places() for _ in group]
        for row, own in zip(group, places, strict=True):
            for name, array in _arrays_in(row).items():
                own[name] = [len(content), array.dtype.name, list(array.shape)]
                content += array.astype(array.dtype.name, copy=False).tobytes()
                content += bytes(_ALIGNMENT - len(content) % _ALIGNMENT)
        shard = Shard(f"{PACKS}/{step}/{uuid.uuid4().hex}", (len(content),), "uint8", len(content))
        packed += _write(store, shard, [np.frombuffer(content, np.uint8)], group, places)
    return packed


def stack_prints(store: Store, rows: Iterable[Row]) -> list[Row]:
    """Move the `pixels` in `rows` into stacks, and return rows that say where they went."""

    def write(same: list[Row]) -> list[Row]:
        if "pixels" not in same[0]:
            return same
        shape, size = same[0]["pixels"].shape, same[0]["pixels"].size
        shard = Shard(f"{PRINTS}/{uuid.uuid4().hex}", (len(same), *shape), "uint8", 1)
        places = [{"pixels": [n * size, "uint8", list(shape)]} for n in range(len(same))]
        return _write(store, shard, [row["pixels"] for row in same], same, places)

    stacked = []
    with ThreadPoolExecutor(FILES_AT_ONCE) as pool:
        for group in _groups(rows):
            by_size = defaultdict(list)
            for row in group:
                by_size[np.shape(row.get("pixels", ()))].append(row)
            stacked += [row for done in pool.map(write, by_size.values()) for row in done]
    return stacked


def _arrays_in(row: Row) -> Arrays:
    return {name: value for name, value in row.items() if isinstance(value, np.ndarray)}


def _groups(rows: Iterable[Row]) -> Iterator[list[Row]]:
    group: list[Row] = []
    size = 0
    for row in rows:
        group.append(row)
        size += sum(array.nbytes for array in _arrays_in(row).values())
        if size >= PACK_BYTES:
            yield group
            group, size = [], 0
    yield group


def _write(
    store: Store, shard: Shard, chunks: list[np.ndarray], rows: list[Row], places: list[Places]
) -> list[Row]:
    owners = list(zip(rows, places, strict=True))
    if contents := {scan_key(row["scan"]): own for row, own in owners if own}:
        # The document goes first: it says whose data the shard holds, should we be killed.
        write_document(store, shard, {"contents": contents})
        write_chunks(store, shard, chunks)
    array = {"_pack": shard.key, "_pack_bytes": math.prod(shard.shape)}
    return [
        {name: value for name, value in row.items() if name not in own}
        | ({**array, "_arrays": json.dumps(own)} if own else {})
        for row, own in owners
    ]
