"""SQL over the table of results, which is named `scans`."""

from collections.abc import Iterator
from contextlib import contextmanager

import duckdb
import pandas as pd
import pyarrow as pa

from fsdist.errors import FsdistError
from fsdist.names import is_among

_OFFLINE = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}


@contextmanager
def database(table: pd.DataFrame) -> Iterator[duckdb.DuckDBPyConnection]:
    """Offer `table` to SQL, and turn DuckDB's errors into ours."""
    with duckdb.connect(config={**_OFFLINE, "python_enable_replacements": False}) as connection:
        connection.register("scans", pa.Table.from_pandas(table.reset_index()))
        try:
            yield connection
        except duckdb.Error as error:
            raise FsdistError(f"The SQL cannot be run. {error}") from None


def select(table: pd.DataFrame, where: str | None) -> pd.DataFrame:
    """Return the rows of `table` for which the SQL condition `where` is true."""
    if where is None:
        return table
    with database(table) as connection:
        chosen = connection.table("scans").filter(where).select("scan").fetchnumpy()["scan"]
    return table[is_among(table.index, pd.Index(chosen, dtype="str"))]
