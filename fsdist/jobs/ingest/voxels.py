"""What a worker does with a volume that arrives: copy it, or only look at it."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import partial
from typing import NamedTuple

from fsdist.errors import ScanError
from fsdist.jobs.ingest.arrivals import KEEP, Arrival, Namesake
from fsdist.profile.layout import FileLayout
from fsdist.profile.scanner import Scanner, contradiction
from fsdist.readers.volumes import Volume, open_volume
from fsdist.runtime.tasks import attempt
from fsdist.store.arrays.packs import Row
from fsdist.store.arrays.shards import delete_array
from fsdist.store.arrays.volumes import plan_volume, slab_rows, volume_row, write_volume
from fsdist.store.digests import bytes_of, content_hasher, digest_of, digest_of_array
from fsdist.store.folder import Store
from fsdist.store.views.table import shape_text

VOLUMES_AT_ONCE = 2  # so that the source is read while the store is written


class Reading(NamedTuple):
    """How the volumes of one ingest are to be taken."""

    layout: str
    """A `FileLayout` as JSON."""
    profile: Scanner | None
    from_header: bool
    """Whether the profile's voxel size is only that of a header, and so wins over no other."""


def store_volumes(store: Store, reading: Reading, batch: list[Arrival]) -> list[Row]:
    """Return a row of the catalog for each arrival."""

    def row(arrival: Arrival) -> Row:
        notes: list[str] = []
        made = attempt(arrival.scan, _volume_row, store, reading, arrival, notes)
        return made | {"_notes": "\n".join(notes)} if notes and "_error" not in made else made

    with ThreadPoolExecutor(VOLUMES_AT_ONCE) as pool:
        return list(pool.map(row, batch))


class _Digests:
    """Names a volume's content and, in the same pass, tells whether it begins with a stored one."""

    def __init__(self, volume: Volume, stored: Namesake | None) -> None:
        self._whole = content_hasher(volume.shape, volume.dtype.name)
        self._stored = stored if stored and _could_continue(volume, stored) else None
        shape = self._stored.shape if self._stored else (0,)
        self._start = content_hasher(shape, volume.dtype.name)
        self._left = math.prod(shape) * volume.dtype.itemsize

    def update(self, content: memoryview) -> None:
        self._whole.update(content)
        self._start.update(content[: self._left])
        self._left = max(0, self._left - len(content))

    def read(self, volume: Volume) -> "_Digests":
        for slab in volume.slabs(slab_rows(volume.shape, volume.dtype)):
            self.update(bytes_of(slab))
        return self

    @property
    def whole(self) -> str:
        return self._whole.hexdigest()

    @property
    def continues(self) -> bool:
        return self._stored is not None and self._start.hexdigest() == self._stored.digest


def _could_continue(volume: Volume, stored: Namesake) -> bool:
    alike = (volume.shape[1:], volume.dtype.name) == (stored.shape[1:], stored.dtype)
    return alike and volume.shape[0] >= stored.shape[0]


def _volume_row(store: Store, reading: Reading, arrival: Arrival, notes: list[str]) -> Row:
    stored, (layout, profile, from_header) = arrival.namesake, reading
    voxel_um = profile.voxel_um.model_dump() if profile else None
    opened = partial(open_volume, arrival.input, FileLayout.model_validate_json(layout))
    with opened() as volume:
        notes += volume.notes
        if profile and (differing := contradiction(profile, volume.voxel_um)):
            if from_header:
                raise ScanError(f"{differing}, as other files do. Give it a store of its own.")
            notes.append(f"{differing}. The profile is used.")
        if stored and not _could_continue(volume, stored):
            arrival.admitted({}, continues=False)  # before any voxel is read
        if arrival.in_place:
            return _pointed_to(arrival, volume, opened) | {"_layout": layout}
        if stored is None or (stored.digest and not arrival.may_keep(volume.shape, volume.dtype)):
            return _copied(store, arrival, volume, layout, voxel_um)
        if stored.digest is None:
            continues = _looks_like(volume, stored)
        elif continues := _Digests(volume, stored).read(volume).continues:
            return KEEP
    row = arrival.admitted({}, continues)
    with opened() as volume:
        return row | _copied(store, arrival, volume, layout, voxel_um, is_admitted=True)


def _pointed_to(
    arrival: Arrival, volume: Volume, opened: Callable[[], AbstractContextManager[Volume]]
) -> Row:
    stored, opening = arrival.namesake, _opening(volume, volume.shape[0])
    row = _described(volume) | {"_file": arrival.input.to_json(), "_opening": opening}
    begins_alike = stored is not None and _looks_like(volume, stored)
    if stored is None or stored.digest is None:
        return arrival.admitted(row, begins_alike)
    if begins_alike and stored.has_same_stamp and not (stored.is_damaged or arrival.force):
        return row | {"_digest": stored.digest}  # it has moved, and each reading checks it
    with opened() as again:
        found = _Digests(again, stored).read(again)
    return arrival.admitted(row | {"_digest": found.whole}, found.continues)


def _copied(
    store: Store,
    arrival: Arrival,
    volume: Volume,
    layout: str,
    voxel_um: dict[str, float] | None,
    is_admitted: bool = False,
) -> Row:
    # Two runs that would write the same voxels share a place, and none overwrites the stored copy.
    source, stored = arrival.input, arrival.namesake
    origin = [
        source.url,
        source.stamp,
        layout,
        stored and stored.copy,
        arrival.replace,
        arrival.force,
    ]
    shard = plan_volume(arrival.scan, repr(origin), volume.shape, volume.dtype)
    found = _Digests(volume, stored)
    write_volume(store, arrival.scan, shard, volume.slabs(shard.chunk_rows), voxel_um, found.update)
    row = _described(volume) | volume_row(shard) | {"_digest": found.whole}
    try:
        return arrival.admitted(row, is_admitted or found.continues)
    except ScanError:
        delete_array(store, shard.key)
        raise


def _described(volume: Volume) -> Row:
    size = math.prod(volume.shape) * volume.dtype.itemsize
    return {"shape": shape_text(volume.shape), "_dtype": volume.dtype.name, "_bytes": float(size)}


def _looks_like(volume: Volume, stored: Namesake) -> bool:
    """Know again, without reading all of it, a source that may have moved or grown."""
    if not _could_continue(volume, stored):
        return False
    opening = _opening(volume, stored.shape[0])
    return opening == stored.opening if opening else stored.has_same_stamp


def _opening(volume: Volume, rows: int) -> str | None:
    """Name the first, middle and last of `rows` B-scans, if they can be had on their own."""
    if not volume.seeks:
        return None
    bscans = [next(volume.slabs(1, y, y + 1)) for y in (0, rows // 2, rows - 1)]
    return digest_of(*map(digest_of_array, bscans))
