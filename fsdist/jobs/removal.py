"""Removing scans, as when someone withdraws consent."""

from collections.abc import Sequence

import pandas as pd

from fsdist.errors import FsdistError
from fsdist.locations import Location
from fsdist.runtime.runs import Run
from fsdist.runtime.summary import Summary
from fsdist.store.digests import scan_key
from fsdist.store.folder import Store
from fsdist.store.removal import erase
from fsdist.store.runs import record_run
from fsdist.store.selection import select

_WHAT_REMAINS = (
    "Not touched: the source files, exports, reports, stores of extracted prints (remove the scans "
    "there too), and old versions in a bucket that keeps them. A model trained on these scans "
    "keeps their digests and what it learnt, and a `paper` model their features: train it again."
)


def remove(
    store: Location, scans: Sequence[str] = (), *, where: str | None = None, dry_run: bool = False
) -> Summary:
    """Erase the named scans, or those that match `where`, with all derived from them."""
    names = [scans] if isinstance(scans, str) else list(scans)
    if bool(names) == (where is not None):
        raise FsdistError("Name the scans to remove, or choose them with --where, but not both.")
    opened = Store.open(store)
    with Run(dry_run=dry_run) as run:
        contents = run.contents(opened)
        if where is not None:
            table = pd.concat([run.table(opened), contents.described(contents.awaited)])
            names = select(table.rename_axis("scan"), where).index.tolist()
        known = contents.ingested.index.union(contents.awaited)
        if unknown := [
            n for n in names if n not in known and scan_key(n) not in contents.removed_keys
        ]:
            raise FsdistError(f"{store} has no scan {', '.join(unknown[:5])}. Nothing was removed.")
        if not dry_run:
            erase(contents, names)
            record_run(opened, {"step": "remove", "outcome": "finished", "scans": len(names)})
            run.changed(opened)
    summary = Summary("remove", dry_run, scans=len(names), notes=[_WHAT_REMAINS])
    summary.lists["Would be removed" if dry_run else "Removed"] = names
    return summary
