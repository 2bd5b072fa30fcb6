"""Zarr arrays that lie in one shard, cut along their first axis into checksummed chunks.

Any zarr 3 reader opens them. They are written and read here as plain byte ranges, because
zarr-python holds a whole shard in memory to write it, copies each chunk several times to read
it, and takes a missing shard for zeros.
"""

import json
import math
import os
import struct
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from crc32c import crc32c

from fsdist.errors import DamagedData
from fsdist.locations import writing
from fsdist.store.folder import Store

_CHECKSUM = struct.Struct("<I")
_PIECE_BYTES = 2**21  # stays in the processor's cache from the digest to the write
_CODECS = [{"name": "bytes", "configuration": {"endian": "little"}}, {"name": "crc32c"}]


class Shard(NamedTuple):
    """All that it takes to find an array's chunks, so that a read is one request."""

    key: str
    shape: tuple[int, ...]
    dtype: str
    chunk_rows: int

    @property
    def chunk_count(self) -> int:
        return math.ceil(self.shape[0] / self.chunk_rows)

    @property
    def chunk_bytes(self) -> int:
        return self.chunk_rows * math.prod(self.shape[1:]) * np.dtype(self.dtype).itemsize

    @property
    def file(self) -> str:
        return _shard_file(self.key, len(self.shape))

    def chunk_start(self, index: int) -> int:
        return index * (self.chunk_bytes + _CHECKSUM.size)


def write_shard(
    store: Store,
    shard: Shard,
    chunks: Iterable[np.ndarray],
    attributes: dict[str, Any],
    digest: Callable[[memoryview], object] = len,
) -> None:
    """Write an array from its chunks, holding one at a time. `digest` is shown all its bytes."""
    document = json.dumps(_zarr_document(shard, attributes)).encode()
    # The document goes first: it says whose data the shard holds, should we be killed.
    with writing(f"{store.url}/{shard.key}/zarr.json", store.scratch) as file:
        file.write(document)
    with writing(f"{store.url}/{shard.file}", store.scratch) as file:
        for _, chunk in zip(range(shard.chunk_count), chunks, strict=True):
            content = np.ascontiguousarray(chunk, shard.dtype).reshape(-1).view(np.uint8).data
            checksum = 0
            for start in range(0, len(content), _PIECE_BYTES):
                piece = content[start : start + _PIECE_BYTES]
                digest(piece)
                checksum = crc32c(piece, checksum)
                file.write(piece)
            padding = bytes(shard.chunk_bytes - len(content))
            file.write(padding + _CHECKSUM.pack(crc32c(padding, checksum)))
        file.write(_index(shard))


def read_chunk(store: Store, shard: Shard, index: int) -> np.ndarray:
    """Return one chunk, read-only and without its padding, or raise `DamagedData`."""
    ending = _index(shard) if index == shard.chunk_count - 1 else b""
    size = shard.chunk_bytes
    length = size + _CHECKSUM.size + len(ending)
    content = memoryview(_read_range(store, shard.file, shard.chunk_start(index), length))
    if len(content) != length:
        raise DamagedData(f"{shard.file} is truncated")
    if content[size:] != _CHECKSUM.pack(crc32c(content[:size])) + ending:
        raise DamagedData(f"{shard.file} fails its checksum in chunk {index}")
    chunk = np.frombuffer(content[:size], shard.dtype).reshape(shard.chunk_rows, *shard.shape[1:])
    return chunk[: shard.shape[0] - index * shard.chunk_rows]


def announce_read(store: Store, shard: Shard, index: int) -> None:
    """Have the operating system start to fetch a chunk from a disk."""
    if hasattr(os, "posix_fadvise"):
        with suppress(OSError), open(store.path(shard.file), "rb", buffering=0) as file:
            start = shard.chunk_start(index)
            os.posix_fadvise(file.fileno(), start, shard.chunk_bytes, os.POSIX_FADV_WILLNEED)


def check_document(store: Store, shard: Shard) -> None:
    """Raise `DamagedData` unless other zarr readers would see the array as we do."""
    try:
        document = json.loads(store.read(f"{shard.key}/zarr.json"))
        intact = document == _zarr_document(shard, document["attributes"])
    except (FileNotFoundError, ValueError, KeyError):
        intact = False
    if not intact:
        raise DamagedData(f"{shard.key}/zarr.json is missing or damaged")


def delete_array(store: Store, key: str) -> None:
    store.delete([_shard_file(key, 3 if key.startswith("volumes/") else 1)])
    store.delete([f"{key}/zarr.json"])  # last, as it says whose data the shard holds
    if store.is_local:
        with suppress(OSError):
            os.rmdir(store.path(key))


def _shard_file(key: str, dimensions: int) -> str:
    return f"{key}/c{'.0' * dimensions}"


def _read_range(store: Store, key: str, start: int, length: int) -> bytes:
    try:
        return store.fs.cat_file(store.path(key), start=start, end=start + length)
    except FileNotFoundError:
        raise DamagedData(f"{key} is missing") from None
    except OSError as error:
        if "InvalidRange" in str(error.__cause__):  # S3's answer to a read past the end
            return b""
        raise


def _index(shard: Shard) -> bytes:
    length = shard.chunk_bytes + _CHECKSUM.size
    entries = b"".join(struct.pack("<QQ", i * length, length) for i in range(shard.chunk_count))
    return entries + _CHECKSUM.pack(crc32c(entries))


def _zarr_document(shard: Shard, attributes: dict[str, Any]) -> dict[str, Any]:
    rest = list(shard.shape[1:])
    sharding = {
        "chunk_shape": [shard.chunk_rows, *rest],
        "codecs": _CODECS,
        "index_codecs": _CODECS,
        "index_location": "end",
    }
    return {
        "zarr_format": 3,
        "node_type": "array",
        "shape": list(shard.shape),
        "data_type": shard.dtype,
        "chunk_grid": {
            "name": "regular",
            "configuration": {"chunk_shape": [shard.chunk_count * shard.chunk_rows, *rest]},
        },
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": "."}},
        "fill_value": False if shard.dtype == "bool" else 0,
        "codecs": [{"name": "sharding_indexed", "configuration": sharding}],
        "dimension_names": ["y", "x", "z"] if rest else ["byte"],
        "attributes": attributes,
    }
