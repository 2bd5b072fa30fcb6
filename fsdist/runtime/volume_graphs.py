"""Graphs for OCT volumes: small ones many to a task, a large one spread over the cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import repeat
from typing import Any

import numpy as np
from dask.delayed import Delayed

from fsdist.errors import DamagedData, ScanError
from fsdist.oct.layers.intensity import to_grey
from fsdist.profile.scanner import Scanner, scanner_for
from fsdist.runtime.tasks import attempt, task
from fsdist.store.folder import Store
from fsdist.store.packs import Row, pack_arrays
from fsdist.store.read_ahead import read_ahead, read_shards
from fsdist.store.scans import Arrays, StoredVolume, read_packed

FAN_OUT_BYTES = 128 * 2**20
_SLABS_IN_A_TASK = 6


@dataclass(frozen=True)
class Subject:
    """What a method knows of the volume that it is working on."""

    scan: str
    shape: tuple[int, ...]
    scanner: Scanner
    earlier: Arrays
    """The arrays of the step that this one builds on."""


@dataclass(frozen=True)
class VolumeMethod:
    """How to get from voxels to a row, in parts that a worker can import."""

    scanner: Scanner | None
    per_slab: Callable[[np.ndarray, int, Any], Any]
    """Takes grey voxels, their first row and the subject. Gives named arrays with y first."""
    stages: Sequence[Callable[[Any, Subject], Any]]
    """From the joined slabs to the row, each taking the result of the one before."""
    prepare: Callable[[Subject], Any] | None = None
    """Makes, once for many slabs, what `per_slab` gets in place of the subject."""


def volume_graph(
    store: Store, step: str, method: VolumeMethod, batch: list[StoredVolume]
) -> Delayed:
    volume = batch[0]
    if volume.size <= FAN_OUT_BYTES:
        return task(store, _small_volumes, step, method, batch)()
    slabs = range(volume.shard.chunk_count)
    parts = [
        task(store, _slabs, method, volume, slabs[first : first + _SLABS_IN_A_TASK])()
        for first in slabs[::_SLABS_IN_A_TASK]
    ]
    result = task(store, _first_stage, method, volume)(*parts)
    return task(store, _later_stages, step, method, volume)(result)


def volume_memory(volume: StoredVolume) -> int:
    """Estimate the bytes for slabs that are read ahead, and for maps of the whole field."""
    return 6 * volume.shard.chunk_bytes + 48 * volume.shape[0] * volume.shape[1]


def _small_volumes(
    store: Store, step: str, method: VolumeMethod, batch: list[StoredVolume]
) -> list[Row]:
    def measure(
        volume: StoredVolume, slabs: Iterator[np.ndarray], earlier: Callable[[], Arrays]
    ) -> Row:
        subject = _subject(method, volume, earlier)
        joined = _over_slabs(method, volume, subject, slabs, first=0)
        return _through(method.stages, joined, subject)

    reads = zip(
        batch,
        read_shards(store, [volume.shard for volume in batch]),
        _earlier(store, batch),
        strict=True,
    )
    return pack_arrays(store, step, (attempt(read[0].scan, measure, *read) for read in reads))


def _slabs(store: Store, method: VolumeMethod, volume: StoredVolume, indices: range) -> Any:
    subject = _subject(method, volume, *_earlier(store, [volume]))
    slabs = (read() for read in read_ahead(store, [(volume.shard, index) for index in indices]))
    return _over_slabs(method, volume, subject, slabs, indices.start)


def _first_stage(store: Store, method: VolumeMethod, volume: StoredVolume, *parts: Any) -> Any:
    return method.stages[0](_joined(parts), _subject(method, volume, *_earlier(store, [volume])))


def _later_stages(
    store: Store, step: str, method: VolumeMethod, volume: StoredVolume, result: Any
) -> list[Row]:
    subject = _subject(method, volume, *_earlier(store, [volume]))
    row = _through(method.stages[1:], result, subject)
    return pack_arrays(store, step, [{"scan": volume.scan, **row}])


def _earlier(store: Store, batch: list[StoredVolume]) -> Iterator[Callable[[], Arrays]]:
    places = [volume.earlier for volume in batch if volume.earlier]
    return read_packed(store, places) if places else repeat(dict, len(batch))


def _subject(method: VolumeMethod, volume: StoredVolume, earlier: Callable[[], Arrays]) -> Subject:
    try:
        arrays = earlier()
    except DamagedData as error:  # the voxels are not at fault, so an ingest would not help
        raise ScanError(f"its layer maps are damaged: {error}. Run `fsdist verify`.") from None
    return Subject(volume.scan, volume.shape, scanner_for(volume.shape, method.scanner), arrays)


def _over_slabs(
    method: VolumeMethod,
    volume: StoredVolume,
    subject: Subject,
    slabs: Iterable[np.ndarray],
    first: int,
) -> Any:
    grey_range = subject.scanner.intensity_range or volume.intensity_range
    prepared = method.prepare(subject) if method.prepare else subject
    return _joined(
        [
            method.per_slab(to_grey(slab, grey_range), index * volume.shard.chunk_rows, prepared)
            for index, slab in enumerate(slabs, first)
        ]
    )


def _joined(parts: Sequence[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    return type(parts[0])(*(np.concatenate(field) for field in zip(*parts, strict=True)))


def _through(stages: Sequence[Callable[[Any, Subject], Any]], start: Any, subject: Subject) -> Any:
    return reduce(lambda result, stage: stage(result, subject), stages, start)
