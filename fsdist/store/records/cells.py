"""The metadata that a store keeps: what the user says of a scan, over what its path says.

The user's cells are recorded one by one, each with its time, and the newest counts. So two
commands that describe the same scans at once lose nothing, and an empty cell can clear a value.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, ClassVar

import pandas as pd
import pyarrow as pa

from fsdist.store.records.parts import Part
from fsdist.store.records.rows import Records, newest_rows, values_of

_TIME_OF = "_time "


class Cells(Records):
    """Records in which each cell, not each row, replaces an earlier one.

    SQL does not tell `Consent` from `consent`, so they are one column, with its first spelling.
    """

    _types: ClassVar[dict[pa.DataType, Any]] = {
        pa.int64(): pd.Int64Dtype(),
        pa.bool_(): pd.BooleanDtype(),
    }

    def state(self, cells: pd.DataFrame) -> None:
        """Record the rows of `cells` that say something new. An empty cell clears its value."""
        stored = values_of(self.read(Part.around(cells.index))).rename(columns=str.casefold)
        before = stored.reindex(index=cells.index, columns=cells.columns.str.casefold())
        news = pd.Series(False, cells.index)
        for (_, given), (_, known) in zip(cells.items(), before.items(), strict=True):
            comparable = _kind(given) == _kind(known)
            same = (given == known).fillna(False).astype(bool) if comparable else False
            news |= ~(same | (given.isna() & known.isna()))
        self.append(cells[news])

    def clear(self, scans: pd.Index, but: Iterable[str] = ()) -> None:
        names = values_of(self.read(Part.around(scans))).columns.difference(list(but))
        self.state(pd.DataFrame(index=scans, columns=names, dtype=float))

    def _timed(self, rows: pd.DataFrame, now: int) -> pd.DataFrame:
        times = pd.Series(now, rows.index, dtype="Int64")
        columns = {name: _nullable(column) for name, column in rows.items()}
        return pd.DataFrame(columns | {_TIME_OF + name: times for name in rows} | {"_time": times})

    def _combined(self, frames: Iterable[pd.DataFrame]) -> pd.DataFrame:
        frames = [rows for rows in frames if len(rows)]
        timed = [rows for rows in frames if rows.columns.str.startswith(_TIME_OF).any()]
        if len(timed) == len(frames) <= 1:
            return newest_rows(frames)
        # Format 1 has whole rows, in which an empty cell says nothing.
        whole = newest_rows(rows for rows in frames if not any(rows is one for one in timed))
        stated = defaultdict(list)
        for rows in sorted([whole, *timed], key=lambda rows: len(rows) and rows["_time"].min()):
            for name, cells in values_of(rows).items():
                times = rows.get(_TIME_OF + name, rows["_time"].where(cells.notna()))
                stated[name.casefold()].append((cells[times.notna()], times.dropna()))
        columns = {}
        for statements in stated.values():
            name = statements[0][0].name
            columns[name], columns[_TIME_OF + name] = _newest_cells(statements)
        latest = pd.concat(rows["_time"] for rows in frames).groupby(level=0).max()
        columns = {name: column.reindex(latest.index) for name, column in columns.items()}
        return newest_rows([pd.DataFrame(columns | {"_time": latest})])


def times_of(rows: pd.DataFrame, column: str) -> pd.Series:
    """Return when each cell of `column` was stated, among rows that `Cells` has read."""
    names = {name.casefold(): name for name in rows.columns}
    return rows.get(names.get((_TIME_OF + column).casefold()), pd.Series(dtype="Int64")).dropna()


def replace_rows(records: Records, rows: pd.DataFrame) -> None:
    """Record `rows` in place of their scans' earlier ones, if they differ."""
    stored = values_of(records.read(Part.around(rows.index))).reindex(rows.index)
    new, stored = known_columns(rows), known_columns(stored)
    if not new.sort_index(axis="columns").equals(stored.sort_index(axis="columns")):
        records.append(rows)


def laid_over(upper: pd.DataFrame, lower: pd.DataFrame, scans: pd.Index) -> pd.DataFrame:
    """Return the cells of `upper` for `scans`, and those of `lower` where it has none."""
    columns = {name.casefold(): column for name, column in lower.reindex(scans).items()}
    for name, column in upper.reindex(scans).items():
        if (below := columns.get(name.casefold())) is not None:
            column = _joined([column.dropna(), below[column.isna()]]).reindex(scans).rename(name)
        columns[name.casefold()] = column
    return pd.DataFrame({column.name: _plain(column) for column in columns.values()}, index=scans)


def known_columns(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.loc[:, rows.notna().any()]


def _newest_cells(statements: list[tuple[pd.Series, pd.Series]]) -> tuple[pd.Series, pd.Series]:
    times = pd.concat([times for _, times in statements], keys=range(len(statements)))
    times = times.sort_values(kind="stable")
    times = times[~times.index.get_level_values(1).duplicated(keep="last")]
    place, scans = (times.index.get_level_values(level) for level in (0, 1))
    newest = [cells.loc[scans[place == number]] for number, (cells, _) in enumerate(statements)]
    return _joined(newest), times.droplevel(0).astype("Int64")


def _joined(parts: list[pd.Series]) -> pd.Series:
    """Join the known cells of one column. Where their kinds differ, all become text."""
    known = [part.dropna() for part in parts if part.notna().any()] or [parts[0].iloc[:0]]
    if len(set(map(_kind, known))) > 1:
        known = [part.astype(object).map(_as_text).astype("str") for part in known]
    elif any(part.dtype.kind == "f" for part in known):
        known = [part.astype(float) for part in known]
    return _nullable(pd.concat(known))


def _kind(column: pd.Series) -> str:
    kind = column.dtype.kind
    return "number" if kind in "iuf" else str(column.dtype) if kind in "Mm" else kind


def _nullable(column: pd.Series) -> pd.Series:
    kept = {"b": "boolean", "i": "Int64", "u": "Int64", "f": "float64"}.get(column.dtype.kind)
    return column.astype(kept) if kept else column


def _plain(column: pd.Series) -> pd.Series:
    """Give a column with no gaps the type that NumPy has for it."""
    if column.dtype.kind in "bi" and not column.hasnans:
        return column.astype(bool if column.dtype.kind == "b" else "int64")
    return column


def _as_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.15g}" if isinstance(value, float) else str(value)
