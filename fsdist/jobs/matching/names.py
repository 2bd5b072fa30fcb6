"""Which finger the metadata says that a scan shows."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fsdist.prints.matching.findings import NOBODY


def finger_numbers(table: pd.DataFrame) -> NDArray[np.int64]:
    """Number the fingers that `subject` and `finger` name, with NOBODY where they do not tell.

    A `finger` with no subject is a name of its own, unless it also goes with some subject, as
    "thumb" would.
    """
    names = table.reindex(columns=["subject", "finger"])
    shared = names["finger"].isin(names.loc[names["subject"].notna(), "finger"])
    is_known = names["finger"].notna() & (names["subject"].notna() | ~shared)
    return numbered(names, is_known)


def numbered(columns: pd.DataFrame, is_known: pd.Series) -> NDArray[np.int64]:
    """Give rows with the same text the same number, in the order of that text."""
    text = columns.astype("str").fillna("").reset_index(drop=True)
    return np.where(is_known, text.groupby(list(text)).ngroup(), NOBODY)


def are_mated(first: NDArray[np.int64], second: NDArray[np.int64]) -> pd.arrays.BooleanArray:
    """Say for pairs of finger numbers whether they agree. It is missing where one is not known."""
    return pd.arrays.BooleanArray(first == second, (first == NOBODY) | (second == NOBODY))
