"""Short names for contents and settings. Stores hold these, so they must never change."""

import json
from typing import Any

import numpy as np
import xxhash


def digest_of(*parts: Any) -> str:
    """Name plain values (text, numbers, lists and dicts) in 16 hexadecimal digits."""
    return xxhash.xxh3_64_hexdigest(json.dumps(parts, sort_keys=True).encode())


def scan_key(scan: str) -> str:
    """Stand for a scan in file names, where its own name could be unsafe or personal."""
    return xxhash.xxh3_128_hexdigest(scan.encode("utf-8", "surrogateescape"))[:24]


def content_hasher(shape: tuple[int, ...], dtype: str) -> xxhash.xxh3_128:
    """Start the digest of an array, to be fed its bytes in C order."""
    return xxhash.xxh3_128(f"{'x'.join(map(str, shape))} {dtype}".encode())


def digest_of_array(array: np.ndarray) -> str:
    hasher = content_hasher(array.shape, array.dtype.name)
    hasher.update(bytes_of(array))
    return hasher.hexdigest()


def bytes_of(array: np.ndarray) -> memoryview:
    """Return an array's bytes in C order, with no copy if it lies so."""
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
