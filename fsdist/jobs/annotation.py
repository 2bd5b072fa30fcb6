"""Joining a user's table of metadata to the scans of a store."""

from collections.abc import Iterable

import pandas as pd

from fsdist.errors import FsdistError
from fsdist.locations import Location, absolute
from fsdist.readers.tables.metadata import match_metadata, read_table
from fsdist.runtime.runs import Run
from fsdist.runtime.summary import PASSED_OVER, Summary
from fsdist.store.folder import Store
from fsdist.store.views.contents import METADATA, Contents
from fsdist.variables import CLASH_PREFIX, RESERVED


def annotate(
    store: Location, metadata: Location | pd.DataFrame, *, where: str | None = None
) -> Summary:
    """Add the columns of a table to a store, joined on `scan`.

    Each cell replaces the stored one, and an empty cell clears it. Other cells stay.

    Parameters
    ----------
    store : path or URL
        A store of either kind.
    metadata : path or DataFrame
        A CSV, TSV, xlsx or Parquet file, or a table, with a `scan` column.
    where : str, optional
        An SQL condition that chooses the scans that may be changed.

    Examples
    --------
    >>> import pandas as pd
    >>> np.save("finger.npy", np.zeros((3, 3, 3)))
    >>> _ = fsdist.ingest_oct("finger.npy", "store")
    >>> fsdist.annotate("store", pd.DataFrame({"scan": ["finger"], "consent": [True]})).scans
    1
    """
    opened = Store.open(store)
    summary = Summary("annotate")
    with Run() as run:
        contents, table = run.contents(opened), read_table(metadata)
        scans = contents.ingested.index
        # A row of a scan that is not here must not pass for that of one with a like name.
        absent = [*contents.awaited.tolist(), *_removed_among(contents, table["scan"].dropna())]
        rows = _matched(table, [*scans.tolist(), *absent], None, summary)
        rows = rows[~contents.is_removed(rows.index)]
        if not len(rows):
            raise FsdistError(f"No row of the table names a scan of {store}.")
        if (chosen := run.selected(opened, where)) is not None:
            rows = rows[rows.index.isin(chosen)]
        summary.scans = len(rows)
        with run.recording(opened, METADATA, summary, {}):
            contents.cells.state(rows)
    return summary


def matched_rows(
    metadata: Location | pd.DataFrame, scans: Iterable[str], root: str, summary: Summary
) -> pd.DataFrame:
    """Return the rows of an ingest's table by scan, and tell `summary` what did not fit."""
    passed_over = summary.lists.get(PASSED_OVER, [])
    own = (
        None if isinstance(metadata, pd.DataFrame) else absolute(metadata).removeprefix(f"{root}/")
    )
    if own in passed_over:
        passed_over.remove(own)
    return _matched(read_table(metadata), scans, root, summary)


def _removed_among(contents: Contents, names: pd.Series) -> list[str]:
    """Only the keys of removed scans are known, so try the names that a table may mean."""
    if not contents.removed_keys:
        return []
    paths = names.str.replace("\\", "/")
    tried = pd.Index(pd.concat([paths, paths.str.replace(r"\.\w+$", "", regex=True)])).unique()
    return tried[contents.is_removed(tried)].tolist()


def _matched(
    table: pd.DataFrame, scans: Iterable[str], root: str | None, summary: Summary
) -> pd.DataFrame:
    rows, unmatched = match_metadata(table, scans, root)
    if unmatched:
        summary.lists["Rows of the metadata that match no scan"] = unmatched
    summary.notes += [
        f"Column {name.removeprefix(CLASH_PREFIX)} has a result's name. It is kept as {name}."
        for name in rows.columns
        if name.startswith(CLASH_PREFIX) and name.removeprefix(CLASH_PREFIX) in RESERVED
    ]
    return rows
