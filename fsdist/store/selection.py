"""SQL over the table of results, which is named `scans`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import duckdb
import pandas as pd
import pyarrow as pa

from fsdist.errors import FsdistError
from fsdist.names import is_among
from fsdist.store.contents import Contents
from fsdist.store.spooling import spooled
from fsdist.store.table import table_of

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",  # or it would spill people's data into the working folder
}
_NUMBERS = ("INT", "DOUBLE", "FLOAT", "DECIMAL")  # parts of the names of DuckDB's types


@contextmanager
def database(columns: Any) -> Iterator[duckdb.DuckDBPyConnection]:
    """Offer an Arrow table or dataset to SQL, and turn DuckDB's errors into ours."""
    with duckdb.connect(config=_SETTINGS) as connection:
        connection.register("scans", columns)
        # A plan can be shown only over a table of DuckDB's own, which `cursor()` sees instead.
        connection.from_arrow(columns.schema.empty_table()).create("memory.main.scans")
        # An accent may be one character or two, and the user cannot see which.
        connection.execute(
            "SET default_collation = 'nfc'; SET lock_configuration = true"
        ).fetchall()
        try:
            yield connection
        except duckdb.Error as error:
            raise FsdistError(f"The SQL cannot be run. {error}") from None


def select(table: pd.DataFrame, where: str | None) -> pd.DataFrame:
    """Return the rows of `table` for which the SQL condition `where` is true."""
    if where is None:
        return table
    return table[is_among(table.index, _chosen(pa.Table.from_pandas(table.reset_index()), where))]


def matching(contents: Contents, where: str) -> pd.Index:
    """Return a store's scans for which `where` is true, without holding its table."""
    with spooled(map(table_of, contents.parts())) as table:
        return _chosen(table, where).sort_values()


def _chosen(table: Any, where: str) -> pd.Index:
    with database(table) as connection:
        chosen = connection.sql("FROM scans").filter(where).select("scan")
        require_like_with_like(connection, f"SELECT scan FROM scans WHERE {where}")
        names = chosen.to_arrow_table()["scan"].to_pandas()
    return pd.Index(names, dtype="str", name="scan")


def require_like_with_like(connection: duckdb.DuckDBPyConnection, sql: str) -> None:
    """Refuse SQL in which DuckDB would, unasked, read text as a number: 007 is not subject 7."""
    with connection.cursor() as cursor:
        question = "SELECT json_serialize_sql($1::VARCHAR), json_serialize_plan($1::VARCHAR)"
        written, planned = map(json.loads, cursor.execute(question, [sql]).fetchall()[0])
    asked = {node.get("query_location") for node in _nodes(written) if node.get("class") == "CAST"}
    for node in _nodes(planned):
        if node.get("type") == "OPERATOR_CAST" and node.get("query_location") not in asked:
            text = node.get("child") or node["children"][0]
            to_number = any(name in node["return_type"]["id"] for name in _NUMBERS)
            if to_number and text.get("return_type", {}).get("id") == "VARCHAR":
                names = (each["alias"] for each in _nodes(text) if each.get("alias"))
                name = next(names, "a column")
                raise FsdistError(
                    f"The SQL compares {name}, which is text, with a number, and would take 007 "
                    f"for 7. Put the value in quotes, as in '7', or write {name}::DOUBLE."
                )


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
    for branch in tree.values() if isinstance(tree, dict) else tree:
        if isinstance(branch, dict | list):
            yield from _nodes(branch)
