"""The records of each step: a folder of Parquet files that are never changed, only merged.

The newest row for a scan counts. Files have unique names and a merge deletes only what it has
read, so runs that share a store need no lock and lose no row. Columns that begin with an
underscore are bookkeeping. Each file has a twin, since one flipped bit must not cost a catalog.
"""

import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from crc32c import crc32c

from fsdist.errors import DamagedData, FsdistError
from fsdist.store.folder import Store
from fsdist.store.shards import delete_array

_BOOKKEEPING = ("_input", "_settings", "_error", "_damaged", "_copy", "_pack")
_PLAIN_TYPES = {
    "boolean": "boolean",
    "integer": "float64",
    "floating": "float64",
    "mixed-integer-float": "float64",
}
_MERGE_AFTER_FILES = 100
_MOST_LISTINGS = 50
_TWIN = ".twin"


class Records:
    """The rows of one step, indexed by scan."""

    def __init__(self, store: Store, step: str) -> None:
        self.store = store
        self.folder = f"records/{step}"
        self._files: dict[str, pd.DataFrame] = {}
        self._appended: list[str] = []
        self._arrays_seen: set[str] = set()
        self._newest = 0

    def read(self) -> pd.DataFrame:
        """Return the newest row for each scan."""
        self._catch_up()
        # A merge elsewhere can hide a file from one listing, but its result shows in the next.
        self._catch_up()
        return _newest_rows(self._files.values())

    def news(self) -> pd.DataFrame:
        """Return the rows that other runs have written since the last look."""
        known = set(self._files)
        self._catch_up()
        new = [rows for key, rows in self._files.items() if key not in known]
        return _newest_rows(new) if new else pd.DataFrame()

    @staticmethod
    def none() -> pd.DataFrame:
        """Return what `read` gives for a step that has never run."""
        return _no_rows().copy(deep=False)

    def append(self, rows: pd.DataFrame) -> None:
        """Add rows that replace any earlier ones of their scans."""
        if len(rows):
            # Clocks differ between machines; a row must still follow those that it replaces.
            self._newest = max(time.time_ns(), self._newest + 1)
            self._appended.append(self._write(rows.assign(_time=self._newest)))
        if len(self._appended) >= _MERGE_AFTER_FILES:
            self._merge(self._appended)
            self._appended = []

    def merge(self, change: Callable[[pd.DataFrame], pd.DataFrame] | None = None) -> None:
        """Replace all files by one, applying `change`, and delete arrays that lose their rows."""
        self.read()
        if len(self._files) > (0 if change else 1):
            self._merge(list(self._files), change)
        self._appended = []
        in_use = {key for rows in self._files.values() for key in _arrays_in(rows)}
        for key in self._arrays_seen - in_use:
            delete_array(self.store, key)
        self._arrays_seen = set()

    def mend(self) -> dict[str, bool]:
        """Return the damaged files, each with whether its twin could mend it.

        One that could not is deleted, so that its rows are made again.
        """
        damaged: dict[str, bool] = {}
        for key in self._list():
            copies = dict(self._copies(key))
            good = next((c for c in copies.values() if key.endswith(_ending(c))), None)
            damaged |= {name: good is not None for name, found in copies.items() if found != good}
            for name in (key, key + _TWIN):
                if good is None:
                    self.store.delete([name])
                elif copies.get(name) != good:
                    self.store.write(name, good)
        return damaged

    def _list(self) -> list[str]:
        keys = {key.removesuffix(_TWIN) for key in self.store.keys(self.folder)}
        return sorted(key for key in keys if key.endswith(".parquet") and "/." not in key)

    def _copies(self, key: str) -> Iterator[tuple[str, bytes]]:
        for name in (key, key + _TWIN):
            with suppress(FileNotFoundError):
                yield name, self.store.read(name)

    def _catch_up(self) -> None:
        if not any(self._read_new_files() for _ in range(_MOST_LISTINGS)):
            raise FsdistError(f"{self.store.url}/{self.folder} lists files that cannot be opened.")

    def _read_new_files(self) -> bool:
        """Read files not seen before. False means that a merge took one away meanwhile."""
        new = [key for key in self._list() if key not in self._files]
        with ThreadPoolExecutor(16) as pool:
            found = dict(zip(new, pool.map(self._read_file, new), strict=True))
        for key, rows in found.items():
            if rows is not None:
                self._files[key] = rows
                self._newest = max(self._newest, int(rows["_time"].to_numpy().max(initial=0)))
        return all(rows is not None for rows in found.values())

    def _read_file(self, key: str) -> pd.DataFrame | None:
        damaged = False
        for _, content in self._copies(key):
            if key.endswith(_ending(content)):
                return pq.ParquetFile(pa.BufferReader(content)).read().to_pandas().set_index("scan")
            damaged = True
        if damaged:
            raise DamagedData(f"{self.store.url}/{key} fails its checksum. Run `fsdist verify`.")
        return None

    def _write(self, rows: pd.DataFrame) -> str:
        sink = pa.BufferOutputStream()
        table = pa.Table.from_pandas(rows.reset_index(names="scan"), preserve_index=False)
        pq.write_table(table.replace_schema_metadata(), sink)
        content = sink.getvalue().to_pybytes()
        key = f"{self.folder}/{time.time_ns()}-{uuid.uuid4().hex[:8]}{_ending(content)}"
        self.store.write(key, content)
        self.store.write(key + _TWIN, content)
        self._files[key] = rows
        return key

    def _merge(
        self, keys: Sequence[str], change: Callable[[pd.DataFrame], pd.DataFrame] | None = None
    ) -> None:
        rows = _newest_rows(self._files[key] for key in keys)
        self._write(change(rows) if change else rows)
        self.store.delete(name for key in keys for name in (key + _TWIN, key))
        for key in keys:
            self._arrays_seen |= _arrays_in(self._files.pop(key))


def recorded_steps(store: Store) -> list[str]:
    return [key.removeprefix("records/") for key in store.keys("records") if "/." not in key]


def as_rows(rows: Sequence[dict[str, object]]) -> pd.DataFrame:
    """Turn dicts, each with a `scan`, into rows that can be appended."""
    frame = pd.DataFrame(rows, columns=None if rows else ["scan"])
    return _with_plain_types(frame.astype({"scan": "str"}).set_index("scan"))


def values_of(rows: pd.DataFrame) -> pd.DataFrame:
    """Return `rows` without their bookkeeping."""
    return rows[[name for name in rows.columns if not name.startswith("_")]]


@cache
def _no_rows() -> pd.DataFrame:
    return as_rows([]).assign(_time=0)


def _arrays_in(rows: pd.DataFrame) -> set[str]:
    names = [name for name in ("_pack", "_volume") if name in rows]
    return {key for name in names for key in rows[name].dropna().unique()}


def _ending(content: bytes) -> str:
    return f"-{crc32c(content):08x}.parquet"


def _newest_rows(files: Iterable[pd.DataFrame]) -> pd.DataFrame:
    frames = [rows for rows in files if len(rows)]
    if len(frames) <= 1:
        return _with_plain_types(frames[0] if frames else Records.none())
    rows = pd.concat(frames)
    if not rows.index.is_unique:
        by_age = rows["_time"].to_numpy().argsort(kind="stable")
        rows = rows.iloc[by_age[~rows.index[by_age].duplicated(keep="last")]]
    return _with_plain_types(rows)


def _with_plain_types(rows: pd.DataFrame) -> pd.DataFrame:
    """Add missing bookkeeping, and settle columns whose files disagree on their type."""
    rows = rows.copy(deep=False)
    for name in _BOOKKEEPING:
        if name not in rows or rows[name].dtype != "str":
            rows[name] = pd.Series(rows.get(name), index=rows.index, dtype="str")
    for name in rows.columns[rows.dtypes == "object"]:
        kind = pd.api.types.infer_dtype(rows[name])
        rows[name] = rows[name].astype(_PLAIN_TYPES.get(kind, "str"))
    return rows
