"""The parts of a table as one Arrow table, which for a large store lies in temporary files."""

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import pandas as pd
import pyarrow as pa


@contextmanager
def spooled(parts: Iterable[pd.DataFrame]) -> Iterator[Any]:
    """Yield an Arrow table or dataset. A field is nullable only if some row lacks it."""
    tables = (pa.Table.from_pandas(part.reset_index(), preserve_index=False) for part in parts)
    first, second, columns = next(tables), next(tables, None), _Columns()
    if second is None:
        columns.add(first)
        yield first.cast(columns.schema())
        return
    from pyarrow import dataset, feather

    with tempfile.TemporaryDirectory(prefix="fsdist-") as folder:
        files: list[str] = []
        for table in chain([first, second], tables):
            files.append(f"{folder}/{len(files)}.arrow")
            feather.write_feather(columns.add(table), files[-1])
        del first, second, table
        yield dataset.dataset(files, columns.schema(), format="arrow")


def each_part_of(table: Any, column: str) -> Iterator[pa.ChunkedArray]:
    """Yield one column of what `spooled` gave, in order."""
    if isinstance(table, pa.Table):
        yield table[column]
        return
    for file in table.get_fragments():
        yield file.to_table(table.schema, columns=[column], use_threads=False)[column]


class _Columns:
    """Finds the type that holds a column in every part."""

    def __init__(self) -> None:
        self._declared: dict[str, pa.DataType] = {}
        self._held: dict[str, set[pa.DataType]] = defaultdict(set)
        self._known: dict[str, int] = defaultdict(int)
        self._rows = 0

    def add(self, table: pa.Table) -> pa.Table:
        """Return `table` without its empty columns, whose types mean nothing."""
        self._rows += len(table)
        filled = []
        for name, column in zip(table.column_names, table.columns, strict=True):
            self._declared.setdefault(name, column.type)
            if column.null_count < len(column):
                self._held[name].add(column.type)
                self._known[name] += len(column) - column.null_count
                filled.append(name)
        return table.select(filled)

    def schema(self) -> pa.Schema:
        return pa.schema(
            pa.field(name, _common(self._held[name] or {kind}), self._known[name] < self._rows)
            for name, kind in self._declared.items()
        )


def _common(kinds: set[pa.DataType]) -> pa.DataType:
    if len(kinds) == 1:
        return next(iter(kinds))
    return pa.float64() if kinds <= {pa.int64(), pa.float64()} else pa.large_string()
