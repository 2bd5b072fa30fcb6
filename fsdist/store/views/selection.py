"""SQL over the table of results, which is named `scans`."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import duckdb
import pandas as pd
import pyarrow as pa

from fsdist.errors import FsdistError
from fsdist.names import is_among
from fsdist.store.views.contents import Contents
from fsdist.store.views.spooling import spooled
from fsdist.store.views.table import table_of

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",  # or it would spill people's data into the working folder
}
_NUMBERS = "INT|DOUBLE|FLOAT|DECIMAL"  # parts of the names of DuckDB's types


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
        chosen = connection.sql("FROM scans").set_alias("scans").filter(where).select("scan")
        sql = f"SELECT scan FROM scans WHERE {where}"
        require_like_with_like(connection, sql)
        _require_own_columns(connection, sql)
        names = chosen.to_arrow_table()["scan"].to_pandas()
    return pd.Index(names, dtype="str", name="scan")


def require_like_with_like(connection: duckdb.DuckDBPyConnection, sql: str) -> None:
    """Refuse SQL in which DuckDB would, unasked, read text as a number: 007 is not subject 7."""
    casts = [node for node in _nodes(_parsed(connection, sql)) if node.get("class") == "CAST"]
    with connection.cursor() as cursor:
        [(plan,)] = cursor.execute("SELECT json_serialize_plan($1::VARCHAR)", [sql]).fetchall()
    if (planned := json.loads(plan))["error"]:  # as for any that reads a CSV file
        unasked = _cast_columns(connection, sql, casts)
    else:
        unasked = _cast_expressions(planned, casts)
    if name := next(unasked, None):
        raise FsdistError(
            f"The SQL compares {name}, which is text, with a number, and would take 007 for 7. "
            f"Put the value in quotes, as in '7', or write {name}::DOUBLE. A file's numbers stay "
            "text with read_csv('FILE', all_varchar = true)."
        )


def _cast_expressions(plan: Any, asked: list[dict[str, Any]]) -> Iterator[str]:
    places = {cast.get("query_location") for cast in asked}
    for node in _nodes(plan):
        if node.get("type") == "OPERATOR_CAST" and node.get("query_location") not in places:
            text = node.get("child") or node["children"][0]
            is_text = text.get("return_type", {}).get("id") == "VARCHAR"
            if is_text and re.search(_NUMBERS, node["return_type"]["id"]):
                yield next((each["alias"] for each in _nodes(text) if each.get("alias")), "a value")


def _cast_columns(
    connection: duckdb.DuckDBPyConnection, sql: str, asked: list[dict[str, Any]]
) -> Iterator[str]:
    """Find the text columns that the explained plan casts, and the user did not."""
    named = {n["column_names"][-1].casefold() for n in _nodes(asked) if n.get("column_names")}
    columns = connection.sql("DESCRIBE scans").fetchall()
    for statement in connection.extract_statements(sql):
        with suppress(duckdb.Error):  # running it will say what is wrong
            plan = str(connection.execute(f"EXPLAIN (FORMAT JSON) {statement.query}").fetchall())
            for name, kind, *_ in columns:
                cast = rf"CAST\([\w(]*\W{{0,3}}\b{re.escape(name)}\b\W* AS \w*({_NUMBERS})"
                if kind == "VARCHAR" and name.casefold() not in named and re.search(cast, plan):
                    yield name


def _require_own_columns(connection: duckdb.DuckDBPyConnection, sql: str) -> None:
    """SQL takes a name that a subquery's file lacks from `scans`, and then chooses every scan."""
    for node in _nodes(_parsed(connection, sql)):
        if node.get("class") == "SUBQUERY":
            inner = node["subquery"]
            if all(each.get("column_names", ["", ""])[:-1] != ["scans"] for each in _nodes(inner)):
                alone = json.dumps({"error": False, "statements": [inner]})
                [(text,)] = connection.execute("SELECT json_deserialize_sql(?)", [alone]).fetchall()
                connection.execute(f"DESCRIBE {text}").fetchall()


def _parsed(connection: duckdb.DuckDBPyConnection, sql: str) -> Any:
    [(tree,)] = connection.execute("SELECT json_serialize_sql($1::VARCHAR)", [sql]).fetchall()
    return json.loads(tree)


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    if isinstance(tree, dict):
        yield tree
    for branch in tree.values() if isinstance(tree, dict) else tree:
        if isinstance(branch, dict | list):
            yield from _nodes(branch)
