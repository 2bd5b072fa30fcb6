"""Questions to a store in SQL."""

import duckdb
import pandas as pd
import pyarrow as pa

from fsdist.errors import FsdistError
from fsdist.locations import Location
from fsdist.store.selection import database
from fsdist.store.table import read_table

# A PIVOT counts as several statements. Other kinds could download extensions.
_QUESTIONS = {duckdb.StatementType.SELECT, duckdb.StatementType.MULTI}
_MAY_BE_MISSING = {pa.int32(): pd.Int32Dtype(), pa.int64(): pd.Int64Dtype()}
_MAY_BE_MISSING |= {pa.bool_(): pd.BooleanDtype()}


def query(store: Location, sql: str) -> pd.DataFrame:
    """Run DuckDB's SQL over the table `scans`, in which whatever is not known is NULL."""
    with database(read_table(store)) as connection:
        kinds = {statement.type for statement in connection.extract_statements(sql)}
        relation = connection.sql(sql) if kinds and kinds <= _QUESTIONS else None
        if relation is None:
            raise FsdistError(
                'A query only reads, as in "SELECT scan, status FROM scans". To save the table use '
                "`fsdist export`, and to change it `fsdist annotate` or `fsdist remove`."
            )
        answer = relation.to_arrow_table()
    columns = [_without_decimals(column) for column in answer.columns]
    answer = pa.table(columns, _distinct(answer.column_names))
    table = answer.to_pandas(types_mapper=_MAY_BE_MISSING.get)
    for field in answer.schema:
        if pa.types.is_nested(field.type):  # as NumPy arrays, long lists would print in part
            table[field.name] = pd.Series(answer[field.name].to_pylist(), dtype=object)
    return table


def _without_decimals(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """DuckDB gives sums of integers, and numbers typed into the query, as decimals."""
    if not pa.types.is_decimal(column.type):
        return column
    return column.cast(pa.string()).cast(pa.float64() if column.type.scale else pa.int64())


def _distinct(names: list[str]) -> list[str]:
    """Number a repeated name, as a join of the table with itself gives."""
    distinct: list[str] = []
    for name in names:
        while name in distinct:
            name += "_1"
        distinct.append(name)
    return distinct
