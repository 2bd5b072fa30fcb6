"""OCT volumes in a store: one array each, in slabs along y."""

import errno
import math
import shutil
from collections.abc import Callable, Iterable

import numpy as np

from fsdist.measure import BAND
from fsdist.store.arrays.read_ahead import READ_BYTES
from fsdist.store.arrays.shards import VOLUMES, Shard, write_chunks, write_document
from fsdist.store.digests import digest_of, scan_key
from fsdist.store.folder import Store

SLAB_BYTES = READ_BYTES


def slab_rows(shape: tuple[int, ...], dtype: np.dtype | str) -> int:
    """Return how many B-scans make a slab: whole bands, and about as many in each."""
    slab_count = math.ceil(math.prod(shape) * np.dtype(dtype).itemsize / SLAB_BYTES)
    return min(math.ceil(shape[0] / slab_count / BAND) * BAND, int(shape[0]))


def plan_volume(scan: str, origin: str, shape: tuple[int, ...], dtype: np.dtype | str) -> Shard:
    """Choose a volume's place and slabs. Another `origin` never overwrites this one."""
    key = f"{VOLUMES}/{scan_key(scan)}-{digest_of(origin)}"
    return Shard(key, tuple(map(int, shape)), np.dtype(dtype).name, slab_rows(shape, dtype))


def volume_row(shard: Shard) -> dict[str, object]:
    """Say where a volume lies, as the catalog does."""
    return {"_volume": shard.key, "_chunk_rows": shard.chunk_rows}


def write_volume(
    store: Store,
    scan: str,
    shard: Shard,
    slabs: Iterable[np.ndarray],
    voxel_um: dict[str, float] | None,
    digest: Callable[[memoryview], object] = len,
) -> None:
    """Store a volume slab by slab. `digest` is shown all its voxels."""
    if store.is_local and shard.chunk_start(shard.chunk_count) > shutil.disk_usage(store.url).free:
        raise OSError(errno.ENOSPC, "No space left on device")
    write_chunks(store, shard, slabs, digest)
    describe_volume(store, scan, shard, voxel_um)


def describe_volume(
    store: Store, scan: str, shard: Shard, voxel_um: dict[str, float] | None
) -> None:
    write_document(store, shard, {"scan": scan} | ({"voxel_um": voxel_um} if voxel_um else {}))


def volumes_of(store: Store, keys: set[str]) -> list[str]:
    """Return every array of the scans with these keys, also those that no record names."""
    return [
        array
        for array in store.keys(VOLUMES)
        if array.removeprefix(f"{VOLUMES}/").partition("-")[0] in keys
    ]
