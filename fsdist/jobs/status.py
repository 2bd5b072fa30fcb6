"""What is done, pending and failed in a store, from its records alone."""

from dataclasses import dataclass
from typing import Any

import fsdist
from fsdist.locations import Location
from fsdist.measure import BUILT_IN, find_measure
from fsdist.store.contents import INGEST, VERIFY, Contents
from fsdist.store.digests import digest_of
from fsdist.store.folder import Store
from fsdist.store.runs import read_runs
from fsdist.store.table import table_of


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
    table = table_of(contents)
    counts = table["status"].value_counts()
    usable = int(contents.catalog["_error"].isna().sum())
    runs = read_runs(contents.store, last=5)
    left = next((run.get("left", 0) for run in reversed(runs) if run["step"] == INGEST), 0)
    steps = {INGEST: {"done": usable, "pending": left, "failed": len(table) - usable}}
    for step in contents.steps:
        errors = contents.current(step)["_error"]
        failed = int(errors.notna().sum())
        pending = (
            0 if step == VERIFY or contents.step(step).auxiliary else max(0, usable - len(errors))
        )
        if step != VERIFY or len(errors):
            steps[step] = {"done": len(errors) - failed, "pending": pending, "failed": failed}
    return Status(
        store=contents.store.url,
        kind=contents.store.kind,
        scans=len(table),
        bytes=int(contents.catalog["_bytes"].sum()) if "_bytes" in contents.catalog else 0,
        **{name: int(counts.get(name, 0)) for name in ("ok", "pending", "failed")},
        steps=steps,
        reasons=table["reason"].dropna().to_dict(),
        runs=runs,
        outdated=[step for step in steps if _has_newer_method(contents, step, runs)],
    )


def _has_newer_method(contents: Contents, step: str, runs: list[dict[str, Any]]) -> bool:
    rows = contents.finished(step) if step in BUILT_IN else None
    last = next((run for run in reversed(runs) if run["step"] == step), None)
    # A method takes time to import, and this very release has no newer one.
    if rows is None or rows.empty or (last and last["versions"]["fsdist"] == fsdist.__version__):
        return False
    return bool((rows["_settings"] != digest_of(find_measure(step).settings)).any())
