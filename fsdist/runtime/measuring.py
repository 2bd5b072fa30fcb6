"""Steps that give each stored scan a row of results, and keep the arrays in it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from dask.delayed import Delayed

from fsdist.names import is_among
from fsdist.runtime.job import Job
from fsdist.runtime.runs import Run
from fsdist.runtime.summary import Summary
from fsdist.runtime.tasks import attempt, task
from fsdist.runtime.volume_graphs import FAN_OUT_BYTES, VolumeMethod, volume_graph, volume_memory
from fsdist.store.digests import digest_of
from fsdist.store.folder import Store
from fsdist.store.packs import PACK_BYTES, Row, pack_arrays
from fsdist.store.scans import (
    Arrays,
    StoredPrint,
    read_packed,
    stored_prints,
    stored_volumes,
)

PrintMethod = Callable[[np.ndarray, float], Row]

_DAMAGED = "the stored copy is damaged. Ingest it again to mend it."

# Less work than this ends before a local cluster would have started.
_FEW_VOLUME_BYTES = 256 * 2**20
_FEW_PRINT_BYTES = 4 * 2**20


@dataclass(frozen=True)
class Step:
    """A kind of result. Rows made with other `settings` (plain values) are out of date."""

    name: str
    settings: dict[str, Any]
    complete: Callable[[pd.DataFrame], pd.DataFrame] = lambda rows: rows
    """Adds to rows, or acts on them, in the driver before they are recorded."""

    @property
    def digest(self) -> str:
        return digest_of(self.settings)


def measure_volumes(
    run: Run,
    store: Store,
    step: Step,
    method: VolumeMethod,
    *,
    scans: pd.Index | None = None,
    builds_on: str | None = None,
) -> Summary:
    """Apply `method` to the volumes, or those in `scans`, that lack a current result.

    With `builds_on`, each volume comes with the arrays of that step, and waits for it.
    """
    todo, summary = left_to_do(run, store, step, scans, builds_on)
    sizes = todo.get("_bytes", pd.Series(dtype=float))
    fans_out = sizes.max() > FAN_OUT_BYTES
    job = Job(
        step.name,
        items=partial(stored_volumes, todo),
        count=len(todo),
        graph=partial(volume_graph, store, step.name, method),
        record=partial(record_rows, run, store, step),
        memory=volume_memory,
        batch_scans=48,
        batch_bytes=2**30,
        alone_above=FAN_OUT_BYTES,
        may_run_here=not fans_out
        and sizes.sum() <= _FEW_VOLUME_BYTES
        and _untried(run, store, step, todo),
        widest=None if fans_out else len(todo),
    )
    run.execute(store, job, summary, step.settings)
    return summary


def measure_prints(
    run: Run, store: Store, step: Step, method: PrintMethod, *, scans: pd.Index | None = None
) -> Summary:
    """Apply `method(pixels, ppi)` to the prints, or those in `scans`, that lack a result."""
    todo, summary = left_to_do(run, store, step, scans)
    todo = todo.sort_values("_pack", kind="stable")
    size = todo.get("_bytes", pd.Series(dtype=float)).sum()
    job = Job(
        step.name,
        items=partial(stored_prints, todo),
        count=len(todo),
        graph=partial(_print_graph, store, step.name, method),
        record=partial(record_rows, run, store, step),
        memory=lambda stored: 5 * PACK_BYTES + 40 * stored.size,
        batch_scans=128,
        batch_bytes=PACK_BYTES,
        may_run_here=size <= _FEW_PRINT_BYTES and _untried(run, store, step, todo),
        widest=len(todo),
    )
    run.execute(store, job, summary, step.settings)
    return summary


def left_to_do(
    run: Run,
    store: Store,
    step: Step,
    scans: pd.Index | None = None,
    builds_on: str | None = None,
) -> tuple[pd.DataFrame, Summary]:
    """Return the catalog's rows that this run takes on. Failed scans get another try."""
    contents = run.contents(store)
    wanted = contents.catalog if scans is None else contents.catalog.loc[scans]
    summary = Summary(step.name, failed=wanted["_error"].dropna().to_dict())
    wanted = wanted[wanted["_error"].isna()]
    if builds_on:
        summary.failed |= (
            contents.current(builds_on)["_error"].reindex(wanted.index).dropna().to_dict()
        )
        places = contents.finished(builds_on).filter(["_pack", "_pack_bytes", "_arrays"])
        # In a dry run the earlier step has not run, but would have.
        wanted = wanted.drop(columns="_pack").join(places, how="left" if run.dry_run else "inner")
    done = contents.finished(step.name, step.digest).index
    summary.failed |= dict.fromkeys(
        done.intersection(contents.damaged).intersection(wanted.index), _DAMAGED
    )
    return run.choose(wanted, done, summary, contents.failed(step.name)), summary


def record_rows(run: Run, store: Store, step: Step, rows: pd.DataFrame) -> None:
    """Record rows of `step`, each with what it was made from."""
    contents = run.contents(store)
    made_from = contents.catalog[["_input", "_copy"]].reindex(rows.index)
    rows = rows.assign(
        _input=made_from["_input"],
        _settings=step.digest,
        _damaged=made_from["_copy"].where(rows["_damaged"].notna()),
    )
    contents.records(step.name).append(step.complete(rows))


def _untried(run: Run, store: Store, step: Step, todo: pd.DataFrame) -> bool:
    """A scan that has failed may have killed its worker, so it stays out of the driver."""
    return not is_among(run.contents(store).failed(step.name), todo.index).any()


def _print_graph(store: Store, step: str, method: PrintMethod, batch: list[StoredPrint]) -> Delayed:
    return task(store, _measure_prints, step, method, batch)()


def _measure_prints(
    store: Store, step: str, method: PrintMethod, batch: Sequence[StoredPrint]
) -> list[Row]:
    def measure(read: Callable[[], Arrays], ppi: float) -> Row:
        return method(read()["pixels"].copy(), ppi)

    reads = read_packed(store, [stored.packed for stored in batch])
    rows: Iterable[Row] = (
        attempt(stored.scan, measure, read, stored.ppi)
        for stored, read in zip(batch, reads, strict=True)
    )
    return pack_arrays(store, step, rows)
