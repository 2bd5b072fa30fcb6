"""The voxels and pixels of a store's scans, wherever they lie."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from fsdist.store.arrays.packs import Arrays, Packed, read_packed
from fsdist.store.arrays.read_ahead import read_ahead, read_shards
from fsdist.store.arrays.scans import Scan, Source
from fsdist.store.arrays.shards import Shard
from fsdist.store.folder import Store

Slabs = Iterator[tuple[int, np.ndarray]]
"""Consecutive B-scans, or a whole print, each time with the first row."""


@dataclass
class Reading:
    """One pass over one scan. Its faults are raised as it goes."""

    scan: Scan
    slabs: Slabs
    digest: Callable[[], str | None] = lambda: None
    """Names the content of a source, once all of it has been read."""

    def whole(self) -> np.ndarray:
        return _joined(self.slabs, range(self.scan.shape[0]))


def read_each(store: Store, scans: Sequence[Scan]) -> Iterator[Reading]:
    """Yield a reading of each scan in turn, reading ahead from one into the next."""
    volumes = read_shards(store, [scan.place for scan in scans if isinstance(scan.place, Shard)])
    prints = read_packed(store, [scan.place for scan in scans if isinstance(scan.place, Packed)])
    for scan in scans:
        match scan.place:
            case Shard(chunk_rows=rows):
                yield Reading(scan, zip(count(0, rows), next(volumes)))
            case Packed():
                yield Reading(scan, _pixels(next(prints)))
            case Source():
                from fsdist.runtime.sources import SourceReader  # with the readers' libraries

                reader = SourceReader(scan)
                yield Reading(scan, reader.slabs(range(scan.shape[0])), reader.digest)


def read_slabs(store: Store, scan: Scan, rows: range) -> Slabs:
    """Yield the slabs that hold `rows`. They may hold more."""
    match scan.place:
        case Shard(chunk_rows=length) as shard:
            indices = range(rows.start // length, -(-rows.stop // length))
            reads = read_ahead(store, [(shard, index) for index in indices])
            yield from ((i * length, read()) for i, read in zip(indices, reads, strict=True))
        case Packed() as packed:
            yield 0, packed.read(store)["pixels"]
        case Source():
            from fsdist.runtime.sources import SourceReader

            yield from SourceReader(scan).slabs(rows)


def read_rows(store: Store, scan: Scan, rows: range) -> np.ndarray:
    """Return consecutive B-scans of a volume, or rows of a print."""
    return _joined(read_slabs(store, scan, rows), rows)


def _pixels(read: Callable[[], Arrays]) -> Slabs:
    yield 0, read()["pixels"]


def _joined(slabs: Iterable[tuple[int, np.ndarray]], rows: range) -> np.ndarray:
    """Return `rows` as one array that may be written to, with no copy where there need be none."""
    joined = None
    for first, slab in slabs:
        start = max(first, rows.start)
        part = slab[start - first : max(0, rows.stop - first)]
        if len(part) == len(rows) and part.flags.writeable:
            joined = part
        elif len(part):
            if joined is None:
                joined = np.empty((len(rows), *slab.shape[1:]), slab.dtype)
            joined[start - rows.start :][: len(part)] = part
    assert joined is not None
    return joined
