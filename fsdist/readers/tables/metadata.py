"""Users' tables as they save them, and the scans that their rows belong to."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

import pandas as pd

from fsdist.errors import FsdistError
from fsdist.locations import Location, filesystem, read_file
from fsdist.readers.limits import MAX_TABLE_BYTES, MIB
from fsdist.readers.tables.cells import WORKBOOK_STARTS, Rows, sheets
from fsdist.readers.tables.columns import check_header, column_name, typed_columns
from fsdist.readers.tables.frames import PARQUET_START, plain_columns, read_parquet
from fsdist.readers.tables.matching import match_scans

_MAX_TITLE_ROWS = 100

NumberedRows = Iterator[tuple[int, list[str]]]


def read_table(
    source: Location | pd.DataFrame, key_columns: Sequence[str] = ("scan",)
) -> pd.DataFrame:
    """Read the table whose header holds `key_columns`, which come first and stay text.

    Columns that fsdist knows get their kind and spelling. The rest keep their type in Parquet and
    a DataFrame, and are otherwise numbers or booleans only where that loses nothing. One that has
    a result's name becomes `user_<name>`. A blank cell is a missing value, and no row or named
    column is dropped for holding only those.
    """
    if isinstance(source, pd.DataFrame):
        name, content = "The table", b""
    else:
        name, content = str(source), _content(source)
    try:
        if isinstance(source, pd.DataFrame):
            cells = plain_columns(source, key_columns)
        elif content.startswith(PARQUET_START):
            cells = plain_columns(read_parquet(content), key_columns)
        else:
            cells = _all_sheets(content, key_columns)
        keys = cells[list(key_columns)]
        is_text = bool(content) and not content.startswith(PARQUET_START)
        typed = typed_columns(cells.drop(columns=keys.columns), guess=is_text)
    except FsdistError as error:
        raise FsdistError(f"{name}: {error}") from None
    except csv.Error as error:
        raise FsdistError(f"{name}: a quote is left open or misplaced ({error}).") from None
    return pd.concat([keys, typed], axis="columns").reset_index(drop=True)


def _content(location: Location) -> bytes:
    fs, path = filesystem(location)
    if fs.isfile(path) and fs.size(path) > MAX_TABLE_BYTES:
        raise FsdistError(f"{location} is past the limit of {MAX_TABLE_BYTES // MIB} MiB.")
    return read_file(location)


def _all_sheets(content: bytes, keys: Sequence[str]) -> pd.DataFrame:
    """Return the rows of every visible sheet that has the table's header."""
    tables, starts = {}, []
    for sheet, ways in sheets(content).items():
        header, start = _find_header(ways, keys)
        starts += [start] if start else []
        if header:
            table = _text_table(*header)
            tables[sheet] = table.set_axis(table.index + f" of {sheet}") if sheet else table
    if not tables:
        raise FsdistError(
            f"no row has a column named {' and '.join(keys)}. "
            + (f"It starts with {starts[0][:80]!r}." if starts else "It is empty.")
            + (" Hidden sheets are not read." if content.startswith(WORKBOOK_STARTS) else "")
        )
    (first, model), *others = [item for item in tables.items() if len(item[1])] or tables.items()
    spelt = {name.lower(): name for name in model}
    for sheet, table in others:
        # Rows would get blank cells in the columns that their sheet lacks, and blanks erase.
        if set(table.columns.str.lower()) != spelt.keys():
            raise FsdistError(
                f"the sheets {first} and {sheet} both hold a table, with different columns. "
                "Join them, hide one, or save each as a file of its own."
            )
    return pd.concat([model, *(t.rename(columns=lambda n: spelt[n.lower()]) for _, t in others)])


def _find_header(
    ways: list[Rows], keys: Sequence[str]
) -> tuple[tuple[list[str], NumberedRows] | None, str]:
    """Return the header and rows of the reading with the most columns, and the first text."""
    wanted = {key.lower(): key for key in keys}
    found = []
    start = ""
    for rows in ways:
        numbered = enumerate(rows, 1)
        with suppress(csv.Error):  # quotes make no sense under the wrong delimiter
            for _, row in islice(numbered, _MAX_TITLE_ROWS):
                cells = [cell.strip() for cell in row]
                start = start or " ".join(cells).strip()
                words = [cell.lstrip("# ").lower() for cell in cells]
                if wanted.keys() <= set(words):
                    names = list(map(wanted.get, words, map(column_name, cells)))
                    found.append((names, numbered))
                    break
    return max(found, key=lambda header: sum(map(bool, header[0])), default=None), start


def _text_table(names: list[str], numbered: NumberedRows) -> pd.DataFrame:
    """Return the cells with a row for each line that holds any, indexed as "line 7"."""
    while not names[-1]:
        names.pop()
    check_header(names)
    header = [name.lower() for name in names]
    lines, rows = [], []
    for number, row in numbered:
        cells = [cell.strip() for cell in row]
        if any(cells[len(names) :]):
            raise FsdistError(
                f"line {number} has more cells than the header's {len(names)}. Give each column "
                "a name, and put quotes around a value that holds the delimiter."
            )
        cells = cells[: len(names)] + [""] * (len(names) - len(cells))
        repeats_header = cells[0].lower() == header[0] and list(map(str.lower, cells)) == header
        if any(cells) and not repeats_header:
            lines.append(f"line {number}")
            rows.append(cells)
    unique = [name or f"column_{place}" for place, name in enumerate(names, 1)]
    table = pd.DataFrame(rows, index=pd.Index(lines, dtype="str"), columns=unique, dtype="str")
    table = table.mask(table == "")
    blank = [u for u, name in zip(unique, names, strict=True) if not name and table[u].isna().all()]
    return table.drop(columns=blank)


def match_metadata(
    table: pd.DataFrame, scans: Iterable[str], root: str | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """Return the rows that name a scan, indexed by it, and the names in the rows that do not."""
    table = table.drop_duplicates()
    names = table["scan"].fillna("(no name)").tolist()
    matches = match_scans(names, scans, root)
    unmatched = [name for name, scan in zip(names, matches, strict=True) if scan is None]
    matched = table.assign(scan=pd.array(matches, "str")).dropna(subset="scan").drop_duplicates()
    if (repeated := matched["scan"].duplicated()).any():
        raise FsdistError(
            f"The metadata has rows that differ for {matched['scan'][repeated].iloc[0]}. "
            "Keep one row for each scan."
        )
    return matched.set_index("scan"), unmatched
