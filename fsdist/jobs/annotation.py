"""Joining a user's table of metadata to the scans of a store."""

from collections.abc import Sequence

import pandas as pd

from fsdist.errors import FsdistError
from fsdist.locations import Location, absolute
from fsdist.readers.tables.columns import CLASH_PREFIX
from fsdist.readers.tables.metadata import match_metadata, read_table
from fsdist.runtime.runs import Run
from fsdist.runtime.summary import PASSED_OVER, Summary
from fsdist.store.contents import METADATA
from fsdist.store.folder import Store
from fsdist.store.metadata import add_cells
from fsdist.variables import RESERVED


def annotate(store: Location, metadata: Location) -> Summary:
    """Add the columns of a CSV, TSV or xlsx table to a store, joined on `scan`."""
    opened = Store.open(store)
    summary = Summary("annotate")
    with Run() as run:
        contents = run.contents(opened)
        rows = matched_rows(metadata, contents.ingested.index.tolist(), None, summary)
        if not len(rows):
            raise FsdistError(f"No row of {metadata} names a scan of {store}.")
        add_cells(contents.records(METADATA), rows)
        run.changed(opened)
    summary.scans = len(rows)
    return summary


def matched_rows(
    metadata: Location, scans: Sequence[str], root: str | None, summary: Summary
) -> pd.DataFrame:
    """Return the table's rows by scan, and tell `summary` what did not fit."""
    rows, unmatched = match_metadata(read_table(metadata), scans, root)
    passed_over = summary.lists.get(PASSED_OVER, [])
    if (own := absolute(metadata).removeprefix(f"{root}/")) in passed_over:
        passed_over.remove(own)
    if unmatched:
        summary.lists["Rows of the metadata that match no scan"] = unmatched
    summary.notes += [
        f"Column {name.removeprefix(CLASH_PREFIX)} has a result's name. It is kept as {name}."
        for name in rows.columns
        if name.startswith(CLASH_PREFIX) and name.removeprefix(CLASH_PREFIX) in RESERVED
    ]
    return rows
