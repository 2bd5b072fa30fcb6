"""Columns of a table as scores: those of `detect`, and users' own."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from fsdist.errors import FsdistError
from fsdist.liveness.detector import PASS_MARK

_LIVENESS = "liveness"


class Score(NamedTuple):
    name: str
    values: pd.Series
    """Higher is more likely live, and a missing value is no answer."""
    threshold: float | None
    """Above this is live. None if the column does not tell."""
    suffix: str | None
    """What ends the names of its model's other columns. None for a user's own."""

    def beside(self, table: pd.DataFrame, variable: str) -> pd.Series:
        """Return another result of the same `detect`, which is all missing if there is none."""
        name = None if self.suffix is None else variable + self.suffix
        if variable == "model" and not _has_models(table, self.suffix):
            name = None
        return table[name] if name in table else pd.Series(np.nan, table.index)

    def trained_on(self, table: pd.DataFrame) -> pd.Series:
        return self.beside(table, "trained_on").eq(True)

    def has_seen(self, table: pd.DataFrame) -> pd.Series:
        """Whether each scan was answered or declined, or failed before it could be."""
        if self.suffix is None:
            return pd.Series(True, table.index)
        state = table.reindex(columns=["status", "reason"]).astype("str")
        by_another = state["reason"].str.match(rf"detect(?!{self.suffix}:)")
        return (
            self.values[table.index].notna()
            | self.beside(table, "model").notna()
            | ((state["status"] == "failed") & ~by_another)
        )


def liveness_columns(table: pd.DataFrame) -> list[str]:
    """Name the columns that `detect` has written to: liveness, then each liveness_NAME."""
    named = sorted(name for name in table if name == f"{_LIVENESS}{_suffix_of(table, name)}")
    return [
        name
        for name in named
        if table[name].notna().any() or _has_models(table, _suffix_of(table, name))
    ]


def score_of(table: pd.DataFrame, name: str, thresholds: Mapping[str, float]) -> Score:
    """Read the column `name`, or with a minus sign before it, one in which lower is live.

    Unless `thresholds` has it, the threshold is the middle of a scale from 0 to 1 or to 100.
    """
    sign, column = (1, name) if name in table or name[:1] != "-" else (-1, name[1:])
    if column not in table:
        numeric = table.select_dtypes(["number", "bool"]).dropna(axis="columns", how="all")
        raise FsdistError(f"There is no column {column}. Choose from: {', '.join(numeric)}.")
    values, suffix = _as_numbers(table[column]), _suffix_of(table, column)
    if suffix is None and values.isna().all():
        raise FsdistError(f"The column {column} is empty.")
    threshold = thresholds.get(name, thresholds.get(column))
    if threshold is None:
        threshold = _middle_of(values) if suffix is None else PASS_MARK
    return Score(name, sign * values, None if threshold is None else sign * threshold, suffix)


def _suffix_of(table: pd.DataFrame, name: str) -> str | None:
    """Return the suffix of the `detect` that wrote the column, or None if none did."""
    for variable in (_LIVENESS, f"touch_{_LIVENESS}"):
        suffix = name.removeprefix(variable)
        if name == variable or (suffix != name and _has_models(table, suffix)):
            return suffix
    return None


def _has_models(table: pd.DataFrame, suffix: str | None) -> bool:
    """A column `model` alone can be the user's, from before that name was taken."""
    return f"model_materials{suffix}" in table


def _as_numbers(column: pd.Series) -> pd.Series:
    if column.dropna().isin(["live", "spoof"]).all():
        return column.map({"live": 1.0, "spoof": 0.0}).astype(float)
    try:
        numbers = column.astype(float)
    except (TypeError, ValueError):
        raise FsdistError(f"The column {column.name} holds neither numbers nor labels.") from None
    return numbers.clip(-np.finfo(float).max / 2, np.finfo(float).max / 2)


def _middle_of(values: pd.Series) -> float | None:
    low, high = values.min(), values.max()
    return next((top / 2 for top in (1, 100) if 0 <= low < top / 2 < high <= top), None)
