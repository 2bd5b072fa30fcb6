"""Conditions on `material`, which spoofs have and live scans do not."""

import pandas as pd

from fsdist.errors import FsdistError
from fsdist.names import is_among
from fsdist.store.views.selection import select


def select_with_live(table: pd.DataFrame, where: str | None) -> pd.DataFrame:
    """Return the rows that meet `where`, in which a material chooses among the spoofs alone.

    To SQL, `material <> 'latex'` is neither true nor false of a live scan. Such a scan is kept if
    it would meet the condition with the material of a spoof that does.
    """
    if where is None:
        return table
    chosen = is_among(table.index, select(table, where).index)
    if "material" in where.casefold() and {"label", "material"} <= set(table):
        bare = (table["label"] == "live") & table["material"].isna()
        undecided = bare & is_among(table.index, select(table, f"({where}\n) IS NULL").index)
        for material in table["material"][chosen].dropna().unique():
            if (undecided & ~chosen).any():
                supposed = table.assign(material=table["material"].mask(bare, material))
                chosen |= undecided.to_numpy() & is_among(
                    table.index, select(supposed, where).index
                )
    if not chosen.any():
        raise FsdistError(f"No scan meets the condition {where}.")
    return table[chosen]
