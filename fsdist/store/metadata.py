"""The metadata that a store keeps: what the user says of a scan, over what its path says."""

from typing import NamedTuple

import pandas as pd

from fsdist.store.records import Records, values_of


class Description(NamedTuple):
    """What an ingest learns of its inputs, by scan."""

    given: pd.DataFrame
    """From the user's table and flags. These cells replace stored ones."""
    named: pd.DataFrame | None = None
    """From paths. These rows are for scans that have none."""
    renames: bool = False
    """Whether `named` comes from a pattern, and so replaces stored rows."""


def add_cells(records: Records, given: pd.DataFrame) -> None:
    """Record the cells of `given` that are not empty, and keep the scans' other cells."""
    stored = values_of(records.read())
    scans = given.index
    shared = given.columns.intersection(stored.columns)
    if any(given[name].dtype.kind != stored[name].dtype.kind for name in shared):
        scans = scans.union(stored.index)  # the column turns into text, for every scan
    replace_rows(records, laid_over(given, stored, scans))


def replace_rows(records: Records, rows: pd.DataFrame) -> None:
    stored = values_of(records.read()).reindex(rows.index)
    if not known_columns(rows).equals(known_columns(stored)):
        records.append(rows)
        records.merge()


def laid_over(upper: pd.DataFrame, lower: pd.DataFrame, scans: pd.Index) -> pd.DataFrame:
    """Return the cells of `upper` for `scans`, and those of `lower` where it has none."""
    merged = lower.reindex(scans)
    for name, column in upper.reindex(scans).items():
        merged[name] = _filled(column, merged[name]) if name in lower else column
    return merged


def known_columns(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.loc[:, rows.notna().any()]


def _filled(column: pd.Series, gaps: pd.Series) -> pd.Series:
    if column.isna().all():
        return gaps
    if gaps[column.isna()].isna().all():
        return column
    if column.dtype.kind != gaps.dtype.kind:
        column, gaps = (c.map(_as_text, na_action="ignore").astype("str") for c in (column, gaps))
    return column.fillna(gaps)


def _as_text(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)
