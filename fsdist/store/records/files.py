"""One Parquet file of records. It has a twin, since one flipped bit must not cost a catalog."""

import time
import uuid
from collections.abc import Iterator
from typing import Any, Self

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from crc32c import crc32c

from fsdist.errors import DamagedData
from fsdist.store.folder import TWIN, Store
from fsdist.store.records.parts import Part, samples_of

_HELD_BYTES = 2**18  # a larger file is read again when needed, so that no store fills the memory


class Gone(Exception):
    """A merge has taken the file away, and its rows now lie in another."""


class RowFile:
    """What is known of a file without holding its rows."""

    def __init__(self, store: Store, key: str, content: bytes) -> None:
        self._store, self.key = store, key
        self._content = content if len(content) <= _HELD_BYTES else None
        outline = _decoded(content, ["scan", "_time", "_settings", "_input"])
        scans = pd.Index(outline["scan"].to_pandas(), dtype="str")
        self.part, self.samples = Part.around(scans), samples_of(scans)
        times = outline["_time"].to_numpy()
        self.newest: dict[str, Any] = {"_time": 0}
        """The bookkeeping of its last row."""
        if len(times):
            (self.newest,) = outline.slice(int(times.argmax()), 1).to_pylist()

    @classmethod
    def open(cls, store: Store, key: str) -> Self:
        return cls(store, key, _sound_content(store, key))

    @classmethod
    def write(cls, store: Store, folder: str, rows: pd.DataFrame) -> Self:
        table = pa.Table.from_pandas(rows, preserve_index=False).replace_schema_metadata()
        sink = pa.BufferOutputStream()
        names = pa.array(rows.index.astype("str"))
        pq.write_table(table.add_column(0, "scan", names), sink, compression="zstd")
        content = sink.getvalue().to_pybytes()
        key = f"{folder}/{time.time_ns()}-{uuid.uuid4().hex[:8]}{_ending(content)}"
        store.write(key, content)
        store.write(key + TWIN, content)
        return cls(store, key, content)

    def table(self, columns: list[str] | None = None) -> pa.Table:
        return _decoded(self._content or _sound_content(self._store, self.key), columns)


def damaged_copies(store: Store, key: str) -> dict[str, bytes | None]:
    """Return the copies of a file that are damaged, each with the twin that would mend it."""
    copies = dict(_copies(store, key))
    good = next((content for content in copies.values() if key.endswith(_ending(content))), None)
    return {name: good for name, content in copies.items() if content != good}


def _copies(store: Store, key: str) -> Iterator[tuple[str, bytes]]:
    for name in (key, key + TWIN):
        if (content := store.read_if_there(name)) is not None:
            yield name, content


def _sound_content(store: Store, key: str) -> bytes:
    is_there = False
    for _, content in _copies(store, key):
        if key.endswith(_ending(content)):
            return content
        is_there = True
    if is_there:
        raise DamagedData(f"{store.url}/{key} fails its checksum. Run `fsdist verify`.")
    raise Gone


def _decoded(content: bytes, columns: list[str] | None) -> pa.Table:
    file = pq.ParquetFile(pa.BufferReader(content))
    present = columns and [name for name in columns if name in file.schema_arrow.names]
    return file.read(present, use_threads=False)


def _ending(content: bytes) -> str:
    return f"-{crc32c(content):08x}.parquet"
