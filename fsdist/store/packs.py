"""Packs: the small arrays of many scans (prints, layer maps, features) in one zarr array."""

import json
import math
import uuid
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from fsdist.store.digests import scan_key
from fsdist.store.folder import Store
from fsdist.store.shards import Shard, read_chunk, write_shard

Row = dict[str, Any]

PACK_BYTES = 24 * 2**20
_ALIGNMENT = 16


class Packed(NamedTuple):
    """Where one scan's arrays lie. `arrays` is JSON: name to [offset, dtype, shape]."""

    key: str
    size: int
    arrays: str

    @classmethod
    def of(cls, row: Mapping[str, Any]) -> "Packed":
        return cls(row["_pack"], int(row["_pack_bytes"]), row["_arrays"])

    @property
    def shard(self) -> Shard:
        return Shard(self.key, (self.size,), "uint8", self.size)

    def unpack(self, pack: np.ndarray) -> dict[str, np.ndarray]:
        """Return this scan's arrays as views of `pack`."""
        return {
            name: np.frombuffer(pack, dtype, math.prod(shape), offset).reshape(shape)
            for name, (offset, dtype, shape) in json.loads(self.arrays).items()
        }

    def read(self, store: Store) -> dict[str, np.ndarray]:
        return self.unpack(read_chunk(store, self.shard, 0))


def pack_arrays(store: Store, step: str, rows: Iterable[Row]) -> list[Row]:
    """Move the arrays in `rows` into packs, and return rows that say where they went."""
    return [row for group in _groups(rows) for row in _write_pack(store, step, group)]


def packs_of(store: Store, keys: set[str]) -> list[str]:
    """Return every pack that holds a scan with one of these keys, also those no record names."""
    packs = [pack for folder in store.keys("packs") for pack in store.keys(folder)]
    documents = store.fs.cat_ranges(
        [store.path(f"{pack}/zarr.json") for pack in packs],
        [None] * len(packs),
        [None] * len(packs),
        on_error="return",
    )
    found = []
    for pack, document in zip(packs, documents, strict=True):
        if isinstance(document, Exception) and not isinstance(document, FileNotFoundError):
            raise document
        try:
            suspect = not keys.isdisjoint(json.loads(document)["attributes"]["contents"])
        except (TypeError, ValueError, KeyError):
            suspect = True  # its document is missing or damaged, so it may hold anyone
        if suspect:
            found.append(pack)
    return found


def _arrays_in(row: Row) -> dict[str, np.ndarray]:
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


def _write_pack(store: Store, step: str, rows: list[Row]) -> list[Row]:
    key = f"packs/{step}/{uuid.uuid4().hex}"
    content = bytearray()
    contents: dict[str, dict[str, list[Any]]] = {}
    for row in rows:
        for name, array in _arrays_in(row).items():
            place = [len(content), array.dtype.name, list(array.shape)]
            contents.setdefault(scan_key(row["scan"]), {})[name] = place
            content += array.tobytes()
            content += bytes(_ALIGNMENT - len(content) % _ALIGNMENT)
    if contents:
        shard = Packed(key, len(content), "").shard
        write_shard(store, shard, [np.frombuffer(content, np.uint8)], {"contents": contents})

    def with_place(row: Row) -> Row:
        places = contents.get(scan_key(row["scan"]))
        if places is None:
            return row
        values = {name: value for name, value in row.items() if name not in places}
        return {**values, "_pack": key, "_pack_bytes": len(content), "_arrays": json.dumps(places)}

    return [with_place(row) for row in rows]
