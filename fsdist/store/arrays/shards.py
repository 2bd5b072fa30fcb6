"""Zarr arrays that lie in one shard, cut along their first axis into checksummed chunks.

Any zarr 3 reader opens them. They are written and read here as plain byte ranges, because
zarr-python holds a whole shard in memory to write it, copies each chunk several times to read
it, and takes a missing shard for zeros.
"""

import json
import math
import os
import struct
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from crc32c import crc32c

from fsdist.errors import DamagedData
from fsdist.locations import writing
from fsdist.store.digests import bytes_of
from fsdist.store.folder import Store

VOLUMES, PRINTS, PACKS = "volumes", "prints", "packs"
_AXES = {VOLUMES: ["y", "x", "z"], PRINTS: ["scan", "y", "x"], PACKS: ["byte"]}

_CHECKSUM = struct.Struct("<I")
_PIECE_BYTES = 2**20  # stays in the processor's cache from the digest to the write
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
        return _shard_file(self.key)

    def chunk_start(self, index: int) -> int:
        return index * (self.chunk_bytes + _CHECKSUM.size)


class Span(NamedTuple):
    """Consecutive chunks, which one request reads."""

    shard: Shard
    chunks: range

    @property
    def start(self) -> int:
        return self.shard.chunk_start(self.chunks.start)

    @property
    def size(self) -> int:
        ending = _index_bytes(self.shard) if self.chunks.stop == self.shard.chunk_count else 0
        return self.shard.chunk_start(len(self.chunks)) + ending

    def read(self, store: Store) -> memoryview:
        """Return the bytes, unchecked. There are fewer if the file is cut short."""
        try:
            return store.read_range(self.shard.file, self.start, self.size)
        except FileNotFoundError:
            store.require_in_reach()
            raise DamagedData(f"{self.shard.file} is missing") from None

    def chunk(self, content: memoryview, index: int) -> np.ndarray:
        """Return one chunk of `content`, without its padding, or raise `DamagedData`."""
        shard, size = self.shard, self.shard.chunk_bytes
        ending = _index(shard) if index == shard.chunk_count - 1 else b""
        length = size + _CHECKSUM.size + len(ending)
        own = content[shard.chunk_start(index) - self.start :][:length]
        if len(own) != length:
            raise DamagedData(f"{shard.file} is truncated")
        if own[size:] != _CHECKSUM.pack(crc32c(own[:size])) + ending:
            raise DamagedData(f"{shard.file} fails its checksum in chunk {index}")
        chunk = np.frombuffer(own[:size], shard.dtype).reshape(shard.chunk_rows, *shard.shape[1:])
        return chunk[: shard.shape[0] - index * shard.chunk_rows]

    def announce(self, store: Store) -> None:
        """Have the operating system start to fetch it from a disk."""
        if sys.platform == "linux":
            with suppress(OSError), open(store.path(self.shard.file), "rb", buffering=0) as file:
                os.posix_fadvise(file.fileno(), self.start, self.size, os.POSIX_FADV_WILLNEED)


def read_chunk(store: Store, shard: Shard, index: int) -> np.ndarray:
    span = Span(shard, range(index, index + 1))
    return span.chunk(span.read(store), index)


def write_chunks(
    store: Store,
    shard: Shard,
    chunks: Iterable[np.ndarray],
    digest: Callable[[memoryview], object] = len,
) -> None:
    """Write an array's values, holding one chunk at a time. `digest` is shown all its bytes."""
    with writing(f"{store.url}/{shard.file}", store.scratch) as file:
        for _, chunk in zip(range(shard.chunk_count), chunks, strict=True):
            content = bytes_of(chunk.astype(shard.dtype, copy=False))
            checksum = 0
            for start in range(0, len(content), _PIECE_BYTES):
                piece = content[start : start + _PIECE_BYTES]
                digest(piece)
                checksum = crc32c(piece, checksum)
                file.write(piece)
            padding = bytes(shard.chunk_bytes - len(content))
            file.write(padding + _CHECKSUM.pack(crc32c(padding, checksum)))
        file.write(_index(shard))


def write_document(store: Store, shard: Shard, attributes: dict[str, Any]) -> None:
    store.write(document_key(shard.key), json.dumps(_zarr_document(shard, attributes)).encode())


def document_key(key: str) -> str:
    return f"{key}/zarr.json"


def parse_document(key: str, content: bytes) -> tuple[Shard, dict[str, Any]]:
    """Return the array that a `zarr.json` describes, and its attributes."""
    try:
        document = json.loads(content)
        rows = document["codecs"][0]["configuration"]["chunk_shape"][0]
        shard = Shard(key, tuple(document["shape"]), document["data_type"], rows)
        if document == _zarr_document(shard, document["attributes"]):
            return shard, document["attributes"]
    except (ValueError, LookupError, TypeError, ZeroDivisionError):
        pass
    raise DamagedData(f"{document_key(key)} is missing or damaged")


def check_document(store: Store, shard: Shard) -> None:
    """Raise `DamagedData` unless other zarr readers would see the array as we do."""
    if parse_document(shard.key, store.read_if_there(document_key(shard.key)) or b"")[0] != shard:
        raise DamagedData(f"{document_key(shard.key)} is damaged")


def blank_bytes(store: Store, shard: Shard, kept: np.ndarray) -> None:
    """Set to zero the bytes of an array that are not `kept`. The others stay where they are."""
    found = store.read_if_there(shard.file)
    if found is None:
        return
    span, size = Span(shard, range(shard.chunk_count)), shard.chunk_bytes
    content = memoryview(bytearray(found).ljust(span.size, b"\0"))
    for index, mask in enumerate(kept.reshape(-1, size)):
        if not mask.all():
            own = content[shard.chunk_start(index) :][: size + _CHECKSUM.size]
            # A chunk that was damaged must go on failing its checksum.
            fault = crc32c(own[:size]) ^ _CHECKSUM.unpack(own[size:])[0]
            np.frombuffer(own[:size], np.uint8)[~mask] = 0
            own[size:] = _CHECKSUM.pack(crc32c(own[:size]) ^ bool(fault))
    store.write(shard.file, content)


def delete_array(store: Store, key: str) -> None:
    store.delete([_shard_file(key)])
    store.delete([document_key(key)])  # last, as it says whose data the shard holds
    if store.is_local:
        with suppress(OSError):
            os.rmdir(store.path(key))


def _axes(key: str) -> list[str]:
    return _AXES[key.partition("/")[0]]


def _shard_file(key: str) -> str:
    return f"{key}/c{'.0' * len(_axes(key))}"


def _index_bytes(shard: Shard) -> int:
    return struct.calcsize("<QQ") * shard.chunk_count + _CHECKSUM.size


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
        "dimension_names": _axes(shard.key),
        "attributes": attributes,
    }
