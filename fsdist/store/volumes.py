"""OCT volumes in a store: one array each, in slabs along y."""

import errno
import math
import shutil
from collections.abc import Iterable

import numpy as np

from fsdist.store.digests import content_hasher, digest_of, scan_key
from fsdist.store.folder import Store
from fsdist.store.shards import Shard, delete_array, write_shard

# Above 32 MB the allocator asks the kernel for fresh pages at each read, which doubles its cost.
SLAB_BYTES = 24 * 2**20
_ROWS_IN_A_COLUMN = 3


def plan_volume(scan: str, origin: str, shape: tuple[int, ...], dtype: np.dtype) -> Shard:
    """Choose a volume's place and slabs. Another `origin` never overwrites this one."""
    slab_count = math.ceil(math.prod(shape) * dtype.itemsize / SLAB_BYTES)
    rows = math.ceil(shape[0] / slab_count / _ROWS_IN_A_COLUMN) * _ROWS_IN_A_COLUMN
    key = f"volumes/{scan_key(scan)}-{digest_of(origin)}"
    return Shard(key, tuple(map(int, shape)), dtype.name, min(rows, int(shape[0])))


def write_volume(store: Store, scan: str, shard: Shard, slabs: Iterable[np.ndarray]) -> str:
    """Store a volume slab by slab, and return the digest of its voxels."""
    size = shard.chunk_start(shard.chunk_count)
    if store.is_local and size > shutil.disk_usage(store.url).free:
        raise OSError(errno.ENOSPC, "No space left on device")
    hasher = content_hasher(shard.shape, shard.dtype)
    try:
        write_shard(store, shard, slabs, {"scan": scan}, hasher.update)
    except Exception:
        if not store.fs.exists(store.path(shard.file)):
            delete_array(store, shard.key)
        raise
    return hasher.hexdigest()


def volumes_of(store: Store, keys: set[str]) -> list[str]:
    """Return every array of the scans with these keys, also those that no record names."""
    return [
        array
        for array in store.keys("volumes")
        if array.removeprefix("volumes/").partition("-")[0] in keys
    ]
