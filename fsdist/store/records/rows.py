"""The records of each step: a folder of Parquet files that are never changed, only merged.

The newest row for a scan counts. Files have unique names and a merge deletes only what it has
read, so runs that share a store need no lock and lose no row. Columns that begin with an
underscore are bookkeeping.
"""

import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from typing import Any, ClassVar, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

from fsdist.errors import FsdistError
from fsdist.store.arrays.shards import delete_array
from fsdist.store.folder import TWIN, Store
from fsdist.store.records.files import Gone, RowFile, damaged_copies
from fsdist.store.records.parts import WHOLE, Part, Samples, parts_for, samples_of

Change = Callable[[pd.DataFrame], pd.DataFrame]
Result = TypeVar("Result")

_ARRAYS = ["_pack", "_volume"]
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
_FILES_AHEAD = 8  # hides the latency of S3, and holds only a few MB


class Records:
    """The rows of one step, indexed by scan."""

    _types: ClassVar[dict[pa.DataType, Any]] = {}

    def __init__(self, store: Store, step: str) -> None:
        self.store = store
        self.folder = f"records/{step}"
        self._files: dict[str, RowFile] = {}
        self._appended: list[RowFile] = []
        self._unnamed: set[str] = set()
        self._time = 0
        self.writes = 0
        self.is_unmerged = False

    def read(self, part: Part = WHOLE) -> pd.DataFrame:
        """Return the newest row for each scan of `part`."""
        return self._as_listed(lambda files: self._combined(self._frames(files, part)))

    def samples(self) -> Samples:
        return self._as_listed(lambda files: [name for file in files for name in file.samples])

    def newest(self) -> dict[str, Any]:
        """Return the time, settings and input of the last row that has been seen."""
        files = self._files.values() if self._files else self._as_listed(list)
        return max((file.newest for file in files), key=lambda row: row["_time"], default={})

    @staticmethod
    def none() -> pd.DataFrame:
        """Return what `read` gives for a step that has never run."""
        return _no_rows().copy(deep=False)

    def append(self, rows: pd.DataFrame) -> None:
        """Add rows that replace any earlier ones of their scans."""
        # Clocks differ between machines; a row must still follow those that it replaces.
        self._time = max(time.time_ns(), self._time + 1)
        if len(rows):
            self._add(self._timed(rows, self._time))

    def amend(self, rows: pd.DataFrame) -> None:
        """Replace rows by changed copies, which still give way to any that were written since."""
        if len(rows):
            self._add(rows.assign(_time=rows["_time"] + 1))

    def take_over(self, rows: pd.DataFrame, change: Change | None = None) -> None:
        """Add another store's rows with their own times, where they are newer than ours."""
        ours = self.read()["_time"].astype("Int64").reindex(rows.index, fill_value=0)
        if len(rows := rows[rows["_time"] > ours]):
            self._add(change(rows) if change else rows)

    def drop(self, unwanted: Callable[[pd.DataFrame], ArrayLike]) -> None:
        """Delete the rows that `unwanted` marks, with all that they replaced."""

        def has_any(files: list[RowFile]) -> bool:
            frames = (_with_plain_types(rows) for file in files for rows in self._frames([file]))
            return any(np.any(unwanted(rows)) for rows in frames)

        if self._as_listed(has_any):
            self.merge(lambda rows: rows[~np.asarray(unwanted(rows), bool)])

    def merge(self, change: Change | None = None) -> None:
        """Keep only the rows that count, with `change`, and delete arrays that lose their rows."""
        self._as_listed(partial(self._merge, change=change))
        self._appended, self.is_unmerged = [], False
        if self._unnamed:
            for key in self._unnamed - self._as_listed(self._still_named):
                delete_array(self.store, key)
        self._unnamed = set()

    def start_anew(self) -> None:
        """Accept that all rows are lost."""
        self._write(self.none())

    def check(self) -> dict[str, bytes | None]:
        """Return the damaged files, each with the twin that would mend it."""
        found = (damaged_copies(self.store, key) for key in self.files())
        return {name: twin for copies in found for name, twin in copies.items()}

    def files(self) -> list[str]:
        keys = {key.removesuffix(TWIN) for key in self.store.keys(self.folder)}
        return sorted(key for key in keys if key.endswith(".parquet") and "/." not in key)

    def _timed(self, rows: pd.DataFrame, now: int) -> pd.DataFrame:
        return rows.assign(_time=now)

    def _combined(self, frames: Iterable[pd.DataFrame]) -> pd.DataFrame:
        return newest_rows(frames)

    def _as_listed(self, work: Callable[[list[RowFile]], Result]) -> Result:
        """Do `work` on the files as they are now, and again if a merge takes one away meanwhile."""
        for _ in range(_MOST_LISTINGS):
            with suppress(Gone):
                # A merge elsewhere can hide a file from one listing. Its result shows in the next.
                listed = {*self._open_new(), *self._open_new()}
                self._files = {key: file for key, file in self._files.items() if key in listed}
                return work(list(self._files.values()))
        raise FsdistError(f"{self.store.url}/{self.folder} lists files that cannot be opened.")

    def _open_new(self) -> list[str]:
        keys = self.files()
        new = [key for key in keys if key not in self._files]
        with ThreadPoolExecutor(
            _FILES_AHEAD if len(new) > 1 and not self.store.is_local else 1
        ) as pool:
            for file in pool.map(partial(RowFile.open, self.store), new):
                self._files[file.key] = file
                self._time = max(self._time, file.newest["_time"])
        return keys

    def _frames(self, files: list[RowFile], part: Part = WHOLE) -> list[pd.DataFrame]:
        tables = (file.table() for file in files if file.samples and file.part.overlaps(part))
        frames = (
            table.to_pandas(types_mapper=self._types.get, use_threads=False) for table in tables
        )
        return [part.of(rows.set_index("scan")) for rows in frames]

    def _add(self, rows: pd.DataFrame) -> None:
        for part in parts_for(samples_of(rows.index)):
            self._appended.append(self._write(part.of(rows)))
        if len(self._appended) >= _MERGE_AFTER_FILES:
            with suppress(Gone):
                self._merge(self._appended)
            self._appended = []

    def _write(self, rows: pd.DataFrame) -> RowFile:
        if not self.writes:
            self.store.create()
        file = RowFile.write(self.store, self.folder, rows)
        self._files[file.key], self.writes, self.is_unmerged = file, self.writes + 1, True
        return file

    def _merge(self, files: list[RowFile], change: Change | None = None) -> None:
        if len(files) <= (0 if change else 1):
            return
        for part in parts_for(name for file in files for name in file.samples):
            frames = self._frames(files, part)
            rows = self._combined(frames)
            rows = change(rows) if change and len(rows) else rows
            self._write(rows)
            self._unnamed |= set().union(*map(_arrays_in, frames)) - _arrays_in(rows)
        self.store.delete(name for file in files for name in (file.key + TWIN, file.key))
        for file in files:
            self._files.pop(file.key, None)

    def _still_named(self, files: list[RowFile]) -> set[str]:
        named = (_arrays_in(file.table(["scan", *_ARRAYS]).to_pandas()) for file in files)
        return set().union(*(keys & self._unnamed for keys in named))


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
    names = [name for name in _ARRAYS if name in rows]
    return {key for name in names for key in rows[name].dropna().unique().tolist()}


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
