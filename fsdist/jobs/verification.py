"""The job that checks every checksum in a store."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, Unpack

import numpy as np
import pandas as pd

from fsdist.locations import Location
from fsdist.runtime.job import Job
from fsdist.runtime.measuring import Step, record_rows
from fsdist.runtime.runs import Run, RunOptions
from fsdist.runtime.summary import Summary
from fsdist.runtime.tasks import attempt, task
from fsdist.store.contents import VERIFY
from fsdist.store.folder import Store
from fsdist.store.packs import Packed, Row
from fsdist.store.read_ahead import read_shards
from fsdist.store.records import Records, recorded_steps
from fsdist.store.scans import stored_volumes
from fsdist.store.shards import Shard, check_document


class _Array(NamedTuple):
    """A volume or a pack, with the scans that depend on it."""

    scan: str
    shard: Shard
    scans: list[str]

    @property
    def size(self) -> int:
        return self.shard.chunk_bytes * self.shard.chunk_count


def verify(store: Location, **options: Unpack[RunOptions]) -> Summary:
    """Read all that a store holds, and mark what is damaged.

    The next ingest mends a damaged scan. Damaged results are dropped, and their step makes
    them again.
    """
    opened = Store.open(store)
    with Run(**options) as run:
        damaged_records = {} if run.dry_run else _mend_records(opened)
        summary = Summary(VERIFY)
        ingested = run.contents(opened).ingested
        todo = run.choose(ingested[ingested["_error"].isna()], ingested.index[:0], summary)
        arrays = list(_packs(todo) if opened.kind == "prints" else _volumes(todo))
        record = partial(record_rows, run, opened, Step(VERIFY, {}))
        run.execute(opened, _job(opened, arrays, record), summary, {})
        summary.scans = len(todo)
        for name in [] if run.limit else run.contents(opened).steps:
            _verify_results(run, opened, name, summary)
        summary.failed |= damaged_records
        return summary


def _mend_records(store: Store) -> dict[str, str]:
    return {
        key: "was damaged, and is mended from its twin."
        if mended
        else f"was damaged, as was its twin. Its rows are lost: repeat the step {step}."
        for step in recorded_steps(store)
        for key, mended in Records(store, step).mend().items()
    }


def _verify_results(run: Run, store: Store, step: str, summary: Summary) -> None:
    rows = run.contents(store).finished(step)
    arrays = list(_packs(rows[rows["_pack"].notna()]))
    if not arrays:
        return
    checked = Summary(f"{VERIFY} {step}")
    damaged: list[str] = []

    def note(rows: pd.DataFrame) -> None:
        damaged.extend(rows.index[rows["_damaged"].notna()])

    run.execute(store, _job(store, arrays, note), checked, {})
    summary.bytes += checked.bytes
    summary.tasks += checked.tasks
    summary.seconds += checked.seconds
    if damaged:
        run.contents(store).records(step).merge(lambda rows: rows.drop(damaged, errors="ignore"))
    advice = f"its results of {step} were damaged and are dropped. Run that step again."
    summary.failed = checked.failed | dict.fromkeys(damaged, advice) | summary.failed


def _volumes(catalog: pd.DataFrame) -> Iterator[_Array]:
    return (_Array(v.scan, v.shard, [v.scan]) for v in stored_volumes(catalog))


def _packs(rows: pd.DataFrame) -> Iterator[_Array]:
    for key, members in rows.groupby("_pack"):
        yield _Array(key, Packed.of(members.iloc[0]).shard, members.index.tolist())


def _job(store: Store, arrays: list[_Array], record: Callable[[pd.DataFrame], None]) -> Job[_Array]:
    return Job(
        VERIFY,
        items=lambda: arrays,
        count=len(arrays),
        graph=lambda batch: task(store, _check_arrays, batch)(),
        record=record,
        memory=lambda array: 5 * array.shard.chunk_bytes,
        batch_scans=64,
        batch_bytes=2**30,
        may_run_here=sum(array.size for array in arrays) <= 2**30,
        widest=len(arrays),
    )


def _check_arrays(store: Store, batch: list[_Array]) -> list[Row]:
    def check(array: _Array, chunks: Iterator[np.ndarray]) -> Row:
        for _ in chunks:
            pass
        check_document(store, array.shard)
        return {}

    reads = zip(batch, read_shards(store, [array.shard for array in batch]), strict=True)
    outcomes = ((array, attempt(array.scan, check, array, chunks)) for array, chunks in reads)
    return [{**outcome, "scan": scan} for array, outcome in outcomes for scan in array.scans]
