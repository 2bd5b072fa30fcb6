"""What is done, pending and failed in a store, from its records alone."""

from dataclasses import dataclass
from typing import Any

from fsdist.locations import Location
from fsdist.store.contents import INGEST, VARIANTS, VERIFY, Contents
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


def status(store: Location) -> Status:
    """Say what is done, pending and failed, and how the last runs went."""
    contents = Contents(Store.open(store))
    table = table_of(contents)
    counts = table["status"].value_counts()
    usable = int(contents.catalog["_error"].isna().sum())
    runs = read_runs(contents.store, last=5)
    left = next((run["left"] for run in reversed(runs) if run["step"] == INGEST), 0)
    steps = {INGEST: {"done": usable, "pending": left, "failed": len(table) - usable}}
    for step in contents.steps:
        errors = contents.current(step)["_error"]
        failed = int(errors.notna().sum())
        pending = 0 if step.endswith(VARIANTS) else max(0, usable - len(errors))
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
    )
