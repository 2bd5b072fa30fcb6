"""Scored pairs as the table that users get."""

import io
from collections.abc import Iterable
from itertools import chain
from pathlib import PurePath

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fsdist.errors import FsdistError
from fsdist.jobs.matching.names import are_mated
from fsdist.jobs.matching.pairings import Places, Scored
from fsdist.locations import Location, writing
from fsdist.prints.matching.findings import NOBODY
from fsdist.spreadsheets import write_csv

NO_PAIRS = Scored(np.zeros(0, int), np.zeros(0, int), np.zeros(0, np.uint16))


def pair_table(
    scored: Scored, scans: tuple[pd.Index, pd.Index], fingers: tuple[Places, Places]
) -> pd.DataFrame:
    """Name the pairs, and say which are mated if the metadata tells for any."""
    probes, references, scores = scored
    table = pd.DataFrame(
        {"probe": scans[0][probes], "reference": scans[1][references], "score": scores / 10}
    )
    if all((numbers != NOBODY).any() for numbers in fingers):
        table["mated"] = are_mated(fingers[0][probes], fingers[1][references])
    return table


def require_table_name(location: Location) -> None:
    if PurePath(location).suffix.lower() not in (".csv", ".parquet"):
        raise FsdistError(f"{location}: name a .csv or .parquet file for the scores.")


def write_tables(location: Location, empty: pd.DataFrame, parts: Iterable[pd.DataFrame]) -> int:
    """Write `parts` as one table with the columns of `empty`, and return its length."""
    rows = 0
    with writing(location) as file:
        if PurePath(location).suffix.lower() == ".csv":
            for number, part in enumerate(chain([empty], parts)):
                write_csv(part, text := io.BytesIO())
                file.write(text.getvalue().partition(b"\n")[2] if number else text.getvalue())
                rows += len(part)
            return rows
        schema = pa.Schema.from_pandas(empty, preserve_index=False).remove_metadata()
        with pq.ParquetWriter(file, schema, compression="zstd") as writer:
            for part in parts:
                writer.write_table(pa.Table.from_pandas(part, schema, preserve_index=False))
                rows += len(part)
    return rows
