"""Tables that have types of their own: Parquet files and DataFrames."""

import io
from collections.abc import Sequence

import pandas as pd
import pyarrow as pa
from pandas.api.types import infer_dtype

from fsdist.errors import FsdistError
from fsdist.readers.limits import MAX_TABLE_BYTES, MIB
from fsdist.readers.tables.cells import as_shown
from fsdist.readers.tables.columns import check_header, column_name, unreserved
from fsdist.variables import VARIABLES

PARQUET_START = b"PAR1"

_EXACT_INTEGERS = 2**53
_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal"}
_DATES = {"datetime64", "datetime", "date"}


def read_parquet(content: bytes) -> pd.DataFrame:
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(io.BytesIO(content))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        if sum(group.total_byte_size for group in groups) > MAX_TABLE_BYTES:
            raise FsdistError(f"unpacked, it is past the limit of {MAX_TABLE_BYTES // MIB} MiB.")
        return file.read().to_pandas(integer_object_nulls=True)
    except (pa.ArrowException, OSError) as error:
        raise FsdistError(f"the Parquet file cannot be read ({error}). Save it again.") from None


def plain_columns(frame: pd.DataFrame, keys: Sequence[str]) -> pd.DataFrame:
    """Return text, floats, booleans and dates. Keys and columns that fsdist knows become text."""
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    frame = frame.reset_index(levels or None, drop=not levels)
    wanted = {key.lower(): key for key in keys}
    names = [wanted.get(str(name).strip().lower(), column_name(str(name))) for name in frame]
    check_header(names)
    if missing := [key for key in keys if key not in names]:
        raise FsdistError(f"it has no column named {missing[0]}, only {', '.join(names[:8])}.")
    frame = frame.set_axis([f"row {number + 1}" for number in range(len(frame))])
    return pd.DataFrame(
        {
            name: _text(column) if name in keys or unreserved(name) in VARIABLES else _plain(column)
            for name, (_, column) in zip(names, frame.items(), strict=True)
        }
    )


def _plain(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    kind = infer_dtype(column, skipna=True)
    if kind == "boolean":
        return column.astype("boolean")
    if kind in _DATES:
        return pd.to_datetime(column, utc=True).dt.tz_localize(None).astype("datetime64[us]")
    if kind in _NUMBERS:
        numbers = column.astype(object).where(column.notna(), float("nan")).astype("float64")
        if kind != "integer" or not (numbers.abs() >= _EXACT_INTEGERS).any():
            return numbers
    return _text(column)


def _text(column: pd.Series) -> pd.Series:
    text = column.astype(object).map(as_shown, na_action="ignore").astype("str").str.strip()
    return text.mask(text == "")
