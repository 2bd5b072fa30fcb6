"""What is done, pending and failed in a store, from its records alone."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import pandas as pd

import fsdist
from fsdist.locations import Location
from fsdist.measure import BUILT_IN, find_measure
from fsdist.store.digests import digest_of
from fsdist.store.folder import Store
from fsdist.store.records.runs import read_runs
from fsdist.store.views.contents import INGEST, VERIFY, Contents
from fsdist.store.views.table import table_of


@dataclass(frozen=True)
class Status:
    """The state of a store. `ok`, `pending` and `failed` count its scans by `status`."""

    store: str
    kind: str
    scans: int
    bytes: int
    ok: int
    pending: int
    failed: int
    steps: dict[str, dict[str, int]]
    """For each step that has run, how many scans are done, pending and failed."""
    reasons: dict[str, str]
    runs: list[dict[str, Any]]
    outdated: list[str]
    """The steps that have a newer method than the one behind the stored results."""


def status(store: Location) -> Status:
    """Say what is done, pending and failed, and how the last runs went. No scan is read.

    Parameters
    ----------
    store : path or URL
        A store of either kind.

    Examples
    --------
    >>> np.save("finger.npy", np.zeros((3, 3, 3)))
    >>> _ = fsdist.ingest_oct("finger.npy", "store")
    >>> fsdist.status("store").pending
    1
    """
    contents = Contents(Store.open(store))
    runs = read_runs(contents.store, last=5)
    totals, reasons = Counter[str](), dict[str, str]()
    steps = {step: Counter(done=0, pending=0, failed=0) for step in (INGEST, *contents.steps)}
    for part in contents.parts():
        table, usable = table_of(part), len(part.usable)
        totals.update(table["status"].value_counts().to_dict())
        totals.update(scans=len(table), bytes=int(part.catalog.get("_bytes", pd.Series()).sum()))
        reasons |= table["reason"].dropna().to_dict()
        steps[INGEST].update(done=usable, failed=len(table) - usable)
        for step in part.steps:
            errors = part.current(step)["_error"]
            failed = int(errors.notna().sum())
            is_for_all = step != VERIFY and not part.step(step).auxiliary
            pending = max(0, usable - len(errors)) if is_for_all else 0
            steps[step].update(done=len(errors) - failed, pending=pending, failed=failed)
    steps[INGEST]["pending"] = next((r["left"] for r in reversed(runs) if r["step"] == INGEST), 0)
    return Status(
        store=contents.store.url,
        kind=contents.store.kind,
        **{name: totals[name] for name in ("scans", "bytes", "ok", "pending", "failed")},
        steps={step: dict(n) for step, n in steps.items() if step != VERIFY or n.total()},
        reasons=reasons,
        runs=runs,
        outdated=[
            s for s, n in steps.items() if n["done"] and _has_newer_method(contents, s, runs)
        ],
    )


def _has_newer_method(contents: Contents, step: str, runs: list[dict[str, Any]]) -> bool:
    last = next((run for run in reversed(runs) if run["step"] == step), None)
    # A method takes time to import, and this very release has no newer one.
    if step not in BUILT_IN or (last and last["versions"]["fsdist"] == fsdist.__version__):
        return False
    return contents.records(step).newest()["_settings"] != digest_of(find_measure(step).settings)
