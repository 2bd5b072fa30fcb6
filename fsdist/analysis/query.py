"""Questions to a store in SQL."""

import duckdb
import pandas as pd
import pyarrow as pa

from fsdist.errors import FsdistError
from fsdist.locations import Location
from fsdist.store.folder import Store
from fsdist.store.views.contents import Contents
from fsdist.store.views.selection import database, require_like_with_like
from fsdist.store.views.spooling import spooled
from fsdist.store.views.table import table_of

_MAY_BE_MISSING = {pa.int32(): pd.Int32Dtype(), pa.int64(): pd.Int64Dtype()}
_MAY_BE_MISSING |= {pa.bool_(): pd.BooleanDtype()}


def query(store: Location, sql: str) -> pd.DataFrame:
    """Ask a question of a store's table in DuckDB's SQL. It can change nothing.

    Parameters
    ----------
    store : path or URL
        A store of either kind.
    sql : str
        One query over the table `scans`, in which whatever is not known is NULL.

    Examples
    --------
    >>> np.save("finger.npy", np.zeros((3, 3, 3)))
    >>> _ = fsdist.ingest_oct("finger.npy", "store")
    >>> fsdist.query("store", "SELECT shape FROM scans")["shape"].tolist()
    ['3x3x3']
    """
    parts = Contents(Store.open(store)).parts()
    with spooled(map(table_of, parts)) as scans, database(scans) as connection:
        statements = connection.extract_statements(sql)
        if not statements or not all(_only_reads(connection, each) for each in statements):
            raise FsdistError(
                'A query only reads, as in "SELECT scan, status FROM scans". To save the table use '
                "`fsdist export`, and to change it `fsdist annotate` or `fsdist remove`."
            )
        require_like_with_like(connection, sql)
        relation = connection.sql(sql)
        answer = relation.to_arrow_table()
    columns = [_without_decimals(column) for column in answer.columns]
    answer = pa.table(columns, _distinct(answer.column_names))
    table = answer.to_pandas(types_mapper=_MAY_BE_MISSING.get)
    for field in answer.schema:
        if pa.types.is_nested(field.type):  # as NumPy arrays, long lists would print in part
            table[field.name] = pd.Series(answer[field.name].to_pylist(), dtype=object)
    return table


def _only_reads(connection: duckdb.DuckDBPyConnection, statement: duckdb.Statement) -> bool:
    """A PIVOT hides the kind of its statement, but only a question can stand within another."""
    if statement.type != duckdb.StatementType.MULTI:
        return statement.type == duckdb.StatementType.SELECT
    try:
        connection.extract_statements(f"FROM (\n{statement.query.strip().rstrip(';')}\n)")
    except duckdb.ParserException:
        return False
    return True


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
