"""What there is to see of a stored print: its pixels and its pores."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from fsdist.errors import ScanError
from fsdist.prints.pores.finding import find_pores
from fsdist.runtime.reading import read_each
from fsdist.store.folder import Store
from fsdist.store.scans import stored_scans


class PrintView(NamedTuple):
    image: np.ndarray
    pores: np.ndarray | None
    """(row, column) of each, or None if they could not be looked for."""
    notes: list[str]


def view_prints(store: Store, catalog: pd.DataFrame) -> Iterator[tuple[str, PrintView | ScanError]]:
    """Yield a view of each print, reading each pack once."""
    prints = list(stored_scans(catalog.sort_values("_pack")))
    for stored, read in zip(prints, read_each(store, prints), strict=True):
        try:
            yield stored.scan, _view(read.whole(), stored.ppi)
        except ScanError as error:
            yield stored.scan, error


def _view(image: np.ndarray, ppi: float) -> PrintView:
    if np.isnan(ppi):
        return PrintView(image, None, ["No pores are marked: the resolution is not known."])
    try:
        return PrintView(image, find_pores(image, ppi), [])
    except ScanError as error:
        return PrintView(image, None, [f"No pores are marked: {error}"])
