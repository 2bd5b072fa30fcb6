"""Tables as CSV in which text stays text, in a spreadsheet and on a terminal."""

from typing import BinaryIO

import pandas as pd
import pyarrow as pa
from pyarrow import csv

_FORMULA_START = r"^(?:\s*[=+\-@]|[\t\r])"
_CONTROL = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"


def write_csv(table: pd.DataFrame, file: BinaryIO) -> None:
    """Write UTF-8 with all text in quotes, and an empty cell for what is missing.

    Text that a spreadsheet would run gets an apostrophe in front, as spreadsheets do themselves.
    Control characters other than tabs and line feeds are spelt out.
    """
    columns = [
        pa.array(column if column.dtype.kind in "biufM" else _inert(column), from_pandas=True)
        for _, column in table.items()
    ]
    csv.write_csv(pa.table(columns, _inert(pd.Series(table.columns)).tolist()), file)


def _inert(values: pd.Series) -> pd.Series:
    text = values.astype("str")
    if (formulas := text.str.contains(_FORMULA_START)).any():
        text = text.mask(formulas, "'" + text)
    if text.str.contains(_CONTROL).any():
        text = text.str.replace(_CONTROL, lambda found: ascii(found[0])[1:-1], regex=True)
    return text
