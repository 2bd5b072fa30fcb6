"""Users' tables as they save them, and the scans that their rows belong to."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

import pandas as pd

from fsdist.errors import FsdistError
from fsdist.locations import Location, filesystem, read_file
from fsdist.readers.limits import MAX_TABLE_BYTES, MAX_TABLE_COLUMNS, MIB
from fsdist.readers.tables.cells import Rows, readings
from fsdist.readers.tables.columns import column_name, typed_columns
from fsdist.readers.tables.matching import match_scans

_MAX_TITLE_ROWS = 100

NumberedRows = Iterator[tuple[int, list[str]]]


def read_table(location: Location, key_columns: Sequence[str] = ("scan",)) -> pd.DataFrame:
    """Read the table whose header holds `key_columns`, which come first and stay text.

    Columns that fsdist knows get their kind and spelling, and the rest are numbers only where
    that loses nothing. One that has a result's name becomes `user_<name>`.
    """
    fs, path = filesystem(location)
    if fs.isfile(path) and fs.size(path) > MAX_TABLE_BYTES:
        raise FsdistError(f"{location} is past the limit of {MAX_TABLE_BYTES // MIB} MiB.")
    content = read_file(location)
    try:
        text = _text_table(*_find_header(readings(content), key_columns))
        keys = text[list(key_columns)]
        table = pd.concat([keys, typed_columns(text.drop(columns=keys.columns))], axis="columns")
    except FsdistError as error:
        raise FsdistError(f"{location}: {error}") from None
    except csv.Error as error:
        raise FsdistError(f"{location}: a quote is left open or misplaced ({error}).") from None
    return table.reset_index(drop=True)


def _find_header(ways: Iterator[Rows], keys: Sequence[str]) -> tuple[list[str], NumberedRows]:
    """Return the header and the rows below it, from the reading that gives the most columns."""
    wanted = {key.lower(): key for key in keys}
    found = []
    first_row = None
    for rows in ways:
        numbered = enumerate(rows, 1)
        with suppress(csv.Error):  # quotes make no sense under the wrong delimiter
            for _, row in islice(numbered, _MAX_TITLE_ROWS):
                cells = [cell.strip() for cell in row]
                first_row = first_row or " ".join(cells).strip()
                words = [cell.lstrip("# ").lower() for cell in cells]
                if wanted.keys() <= set(words):
                    names = list(map(wanted.get, words, map(column_name, cells)))
                    found.append((names, numbered))
                    break
    if not found:
        raise FsdistError(
            f"no row has a column named {' and '.join(keys)}. "
            + (f"It starts with {first_row[:80]!r}." if first_row else "It is empty.")
        )
    return max(found, key=lambda header: sum(map(bool, header[0])))


def _text_table(names: list[str], numbered: NumberedRows) -> pd.DataFrame:
    """Return the cells with a row for each line that holds any, indexed as "line 7"."""
    while not names[-1]:
        names.pop()
    _check_header(names)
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
    table = pd.DataFrame(rows, index=lines, columns=unique, dtype="str")
    table = table.mask(table == "")
    blank = [u for u, name in zip(unique, names, strict=True) if not name and table[u].isna().all()]
    return table.drop(columns=blank)


def _check_header(names: list[str]) -> None:
    if len(names) > MAX_TABLE_COLUMNS:
        raise FsdistError(f"{len(names):,} columns is past the limit of {MAX_TABLE_COLUMNS:,}.")
    lowered = [name.lower() for name in names if name]
    if twice := next((name for name in lowered if lowered.count(name) > 1), None):
        raise FsdistError(f"two columns are called {twice}. Rename one.")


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
