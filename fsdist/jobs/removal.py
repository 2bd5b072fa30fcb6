"""Removing scans, as when someone withdraws consent."""

from collections.abc import Sequence
from contextlib import suppress

import pandas as pd

from fsdist.errors import FsdistError, ScanError
from fsdist.locations import Location
from fsdist.names import spellings
from fsdist.runtime.reading import read_each
from fsdist.runtime.runs import Run
from fsdist.runtime.summary import Summary
from fsdist.store.arrays.scans import stored_scans
from fsdist.store.digests import scan_key
from fsdist.store.folder import Store
from fsdist.store.records.runs import record_run
from fsdist.store.removal import erase_marked, has_remains, mark_removed
from fsdist.store.views.contents import Contents
from fsdist.store.views.selection import select

_WHAT_REMAINS = (
    "Not touched: the source files, exports, reports, stores of extracted prints (remove the scans "
    "there too), and old versions in a bucket that keeps them. A model trained on these scans "
    "keeps their digests and what it learnt, and a `paper` model their features: train it again."
)


def remove(
    store: Location, scans: Sequence[str] = (), *, where: str | None = None, dry_run: bool = False
) -> Summary:
    """Erase scans with all that was derived from them, and keep them out of later ingests.

    Parameters
    ----------
    store : path or URL
        A store of either kind.
    scans : sequence of str
        The names of the scans.
    where : str, optional
        An SQL condition that chooses them instead.
    dry_run : bool
        Only list them.

    Raises
    ------
    FsdistError
        If a name is unknown, or if there is nothing to erase and no removal to finish.

    Examples
    --------
    >>> np.save("finger.npy", np.zeros((3, 3, 3)))
    >>> _ = fsdist.ingest_oct("finger.npy", "store")
    >>> fsdist.remove("store", ["finger"]).lists
    {'Removed': ['finger']}
    """
    names = [scans] if isinstance(scans, str) else list(scans)
    if bool(names) == (where is not None):
        raise FsdistError("Name the scans to remove, or choose them with --where, but not both.")
    opened = Store.open(store)
    with Run(dry_run=dry_run) as run:
        contents = run.contents(opened)
        if where is None:
            names = _stored_names(contents, names)
        else:
            table = pd.concat([run.table(opened), contents.described(contents.awaited)])
            names = select(table.rename_axis("scan"), where).index.tolist()
        summary = Summary("remove", dry_run, scans=len(names), notes=[_WHAT_REMAINS])
        summary.lists["Would be removed" if dry_run else "Removed"] = names
        rows = contents.ingested.reindex(names)
        if "_file" in rows and len(files := rows.loc[rows["_file"].notna(), "_url"]):
            summary.lists["Ingested in place, so these files stay"] = files.tolist()
        if dry_run:
            return summary
        if not names:
            # Even so, the published table may still hold what an interrupted removal erased.
            run.changed(opened)
            if not has_remains(contents):
                chosen = f"No scan meets {where}" if where else "These scans were removed before"
                raise FsdistError(f"{chosen}, so nothing was removed.")
            summary.notes.insert(0, "An earlier removal that was cut short is now finished.")
        mark_removed(contents, names, _digests(opened, rows))
        erase_marked(contents)
        record_run(opened, {"step": "remove", "outcome": "finished", "scans": len(names)})
        run.changed(opened)
    return summary


def _stored_names(contents: Contents, names: list[str]) -> list[str]:
    known = contents.ingested.index.union(contents.awaited)
    found, unknown = [], []
    for name in names:
        found += (own := [spelling for spelling in spellings(name) if spelling in known])
        if not own and contents.removed_keys.isdisjoint(map(scan_key, spellings(name))):
            unknown.append(name)
    if unknown:
        raise FsdistError(
            f"{contents.store.url} has no scan {', '.join(unknown[:5])}. Nothing was removed."
        )
    return list(dict.fromkeys(found))


def _digests(store: Store, rows: pd.DataFrame) -> pd.Series:
    """Name the scans' contents, for which a source that no job has read is read now."""
    digests = rows["_digest"].copy()
    unread = rows[digests.isna() & rows["shape"].notna()]
    for reading in read_each(store, list(stored_scans(unread))):
        with suppress(ScanError):  # what has gone cannot come back
            for _ in reading.slabs:
                pass
            digests[reading.scan.scan] = reading.digest()
    return digests
