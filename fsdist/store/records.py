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
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from crc32c import crc32c
from numpy.typing import ArrayLike

from fsdist.errors import DamagedData, FsdistError
from fsdist.store.folder import FILES_AT_ONCE, TWIN, Store
from fsdist.store.shards import delete_array

_BOOKKEEPING = ("_input", "_settings", "_error", "_damaged", "_copy", "_pack")
_PLAIN_TYPES = {
    "boolean": "boolean",
    "empty": "float64",
    "integer": "float64",
    "floating": "float64",
    "mixed-integer-float": "float64",
}
_MERGE_AFTER_FILES = 100  # so that a reader during a long run opens few
_MOST_LISTINGS = 50  # far more than merges can overtake


class Records:
    """The rows of one step, indexed by scan."""

    _types: ClassVar[dict[pa.DataType, Any]] = {}

    def __init__(self, store: Store, step: str) -> None:
        self.store = store
        self.folder = f"records/{step}"
        self._files: dict[str, pd.DataFrame] = {}
        self._appended: list[str] = []
        self._arrays_seen: set[str] = set()
        self._newest = 0
        self.writes = 0
        self.is_unmerged = False

    def read(self) -> pd.DataFrame:
        """Return the newest row for each scan."""
        self._catch_up()
        # A merge elsewhere can hide a file from one listing, but its result shows in the next.
        self._catch_up()
        return self._combined(self._files.values())

    def news(self) -> pd.DataFrame:
        """Return the rows that other runs have written since the last look."""
        known = set(self._files)
        self._catch_up()
        new = [rows for key, rows in self._files.items() if key not in known]
        return newest_rows(new) if new else pd.DataFrame()

    @staticmethod
    def none() -> pd.DataFrame:
        """Return what `read` gives for a step that has never run."""
        return _no_rows().copy(deep=False)

    def append(self, rows: pd.DataFrame) -> None:
        """Add rows that replace any earlier ones of their scans."""
        if len(rows):
            # Clocks differ between machines; a row must still follow those that it replaces.
            self._newest = max(time.time_ns(), self._newest + 1)
            self._appended.append(self._write(self._timed(rows, self._newest)))
        if len(self._appended) >= _MERGE_AFTER_FILES:
            self._merge(self._appended)
            self._appended = []

    def amend(self, rows: pd.DataFrame) -> None:
        """Replace rows by changed copies, which still give way to any that were written since."""
        if len(rows):
            self._appended.append(self._write(rows.assign(_time=rows["_time"] + 1)))

    def take_over(
        self, rows: pd.DataFrame, change: Callable[[pd.DataFrame], pd.DataFrame] | None = None
    ) -> None:
        """Add another store's rows with their own times, where they are newer than ours."""
        ours = self.read()["_time"].astype("Int64").reindex(rows.index, fill_value=0)
        if len(rows := rows[rows["_time"] > ours]):
            self._appended.append(self._write(change(rows) if change else rows))

    def drop(self, unwanted: Callable[[pd.DataFrame], ArrayLike]) -> int:
        """Delete the rows that `unwanted` marks, with all that they replaced. Return how many."""
        rows = self.read()
        if any(len(rows) and np.any(unwanted(rows)) for rows in self._present()):
            self.merge(lambda rows: rows[~np.asarray(unwanted(rows), bool)])
        return int(np.sum(unwanted(rows))) if len(rows) else 0

    def merge(self, change: Callable[[pd.DataFrame], pd.DataFrame] | None = None) -> None:
        """Replace all files by one, applying `change`, and delete arrays that lose their rows."""
        self.read()
        if len(self._files) > (0 if change else 1):
            self._merge(list(self._files), change)
        self._appended, self.is_unmerged = [], False
        in_use = {key for rows in self._files.values() for key in _arrays_in(rows)}
        for key in self._arrays_seen - in_use:
            delete_array(self.store, key)
        self._arrays_seen = set()

    def start_anew(self) -> None:
        """Accept that all rows are lost."""
        self._write(self.none())

    def check(self) -> dict[str, bytes | None]:
        """Return the damaged files, each with the twin that would mend it."""
        damaged: dict[str, bytes | None] = {}
        for key in self.files():
            copies = dict(self._copies(key))
            good = next((c for c in copies.values() if key.endswith(_ending(c))), None)
            damaged |= {name: good for name, found in copies.items() if found != good}
        return damaged

    def _timed(self, rows: pd.DataFrame, now: int) -> pd.DataFrame:
        return rows.assign(_time=now)

    def _combined(self, files: Iterable[pd.DataFrame]) -> pd.DataFrame:
        return newest_rows(files)

    def _present(self) -> list[pd.DataFrame]:
        """Return the rows of each file that no merge has taken away."""
        return [_with_plain_types(self._files[k]) for k in self.files() if k in self._files]

    def files(self) -> list[str]:
        keys = {key.removesuffix(TWIN) for key in self.store.keys(self.folder)}
        return sorted(key for key in keys if key.endswith(".parquet") and "/." not in key)

    def _copies(self, key: str) -> Iterator[tuple[str, bytes]]:
        for name in (key, key + TWIN):
            with suppress(FileNotFoundError):
                yield name, self.store.read(name)

    def _catch_up(self) -> None:
        if not any(self._read_new_files() for _ in range(_MOST_LISTINGS)):
            raise FsdistError(f"{self.store.url}/{self.folder} lists files that cannot be opened.")

    def _read_new_files(self) -> bool:
        """Read files not seen before. False means that a merge took one away meanwhile."""
        new = [key for key in self.files() if key not in self._files]
        with ThreadPoolExecutor(FILES_AT_ONCE) as pool:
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
                table = pq.ParquetFile(pa.BufferReader(content)).read()
                return table.to_pandas(types_mapper=self._types.get).set_index("scan")
            damaged = True
        if damaged:
            raise DamagedData(f"{self.store.url}/{key} fails its checksum. Run `fsdist verify`.")
        return None

    def _write(self, rows: pd.DataFrame) -> str:
        if not self.writes:
            self.store.create()
        sink = pa.BufferOutputStream()
        table = pa.Table.from_pandas(rows.reset_index(names="scan"), preserve_index=False)
        pq.write_table(table.replace_schema_metadata(), sink)
        content = sink.getvalue().to_pybytes()
        key = f"{self.folder}/{time.time_ns()}-{uuid.uuid4().hex[:8]}{_ending(content)}"
        self.store.write(key, content)
        self.store.write(key + TWIN, content)
        self._files[key], self.writes, self.is_unmerged = rows, self.writes + 1, True
        return key

    def _merge(
        self, keys: Sequence[str], change: Callable[[pd.DataFrame], pd.DataFrame] | None = None
    ) -> None:
        rows = self._combined(self._files[key] for key in keys)
        self._write(change(rows) if change else rows)
        self.store.delete(name for key in keys for name in (key + TWIN, key))
        for key in keys:
            self._arrays_seen |= _arrays_in(self._files.pop(key))


def recorded_steps(store: Store) -> list[str]:
    return [key.removeprefix("records/") for key in store.keys("records") if "/." not in key]


def as_rows(rows: Sequence[dict[str, object]]) -> pd.DataFrame:
    """Turn dicts, each with a `scan`, into rows that can be appended."""
    frame = pd.DataFrame(rows, columns=None if rows else ["scan"])
    return _with_plain_types(frame.astype({"scan": "str"}).set_index("scan"))


def new_rows(rows: pd.DataFrame, recorded: pd.DataFrame) -> pd.DataFrame:
    """Leave out the failures that are on record already, so that a vain retry writes nothing."""
    failures = rows.loc[rows["_error"].notna(), rows.columns.difference(["_copy"])]
    if failures.empty:
        return rows
    before = recorded.reindex(index=failures.index, columns=failures.columns).astype(object)
    failures = failures.astype(object)
    same = (failures.fillna("") == before.fillna("")).all(axis="columns")
    return rows.drop(same.index[same])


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


def newest_rows(files: Iterable[pd.DataFrame]) -> pd.DataFrame:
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
    plain = {
        name: pd.Series(rows.get(name), index=rows.index, dtype="str")
        for name in _BOOKKEEPING
        if name not in rows or rows[name].dtype != "str"
    }
    for name in rows.columns[rows.dtypes == "object"].difference(_BOOKKEEPING):
        kind = pd.api.types.infer_dtype(rows[name])
        plain[name] = rows[name].astype(_PLAIN_TYPES.get(kind, "str"))
    return pd.DataFrame(dict(rows.items()) | plain) if plain else rows.copy(deep=False)
