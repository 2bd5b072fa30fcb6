"""The job that checks all that a store holds."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, Unpack

import pandas as pd

from fsdist.locations import Location, is_read_only
from fsdist.measure import Measure
from fsdist.runtime.job import Job
from fsdist.runtime.reading import Reading, read_each
from fsdist.runtime.recording import record_digests, record_rows
from fsdist.runtime.runs import Run, RunOptions, takes_run_options
from fsdist.runtime.summary import Summary
from fsdist.runtime.tasks import attempt, task
from fsdist.store.arrays.packs import Packed, Row
from fsdist.store.arrays.scans import Scan, Source, each_row, in_stored_order, stored_scans
from fsdist.store.arrays.shards import Shard, check_document, read_chunk
from fsdist.store.arrays.volumes import SLAB_BYTES
from fsdist.store.checking import Fault, bookkeeping_faults, open_to_check
from fsdist.store.folder import Store
from fsdist.store.removal import erase_marked, has_remains
from fsdist.store.views.contents import VERIFY, Contents

_BATCH_SCANS, _BATCH_BYTES = 4096, 2**30  # a second or so of reading


class _Pack(NamedTuple):
    scan: str
    shard: Shard

    @property
    def size(self) -> int:
        return self.shard.chunk_bytes


@takes_run_options
def verify(store: Location, *, where: str | None = None, **options: Unpack[RunOptions]) -> Summary:
    """Read all that a store holds, mend what can be mended, and mark the rest.

    The next ingest mends a damaged scan. Damaged results are dropped, and their step makes them
    again. A source that was ingested in place is held to its digest. A store that is sound, or
    that cannot be written to, is left as it is.

    Parameters
    ----------
    store : path or URL
        A store of either kind.
    where : str, optional
        An SQL condition that chooses the scans to read.
    **options

    Returns
    -------
    Summary
        Its `failed` names each scan or file that was damaged.

    Examples
    --------
    >>> np.save("finger.npy", np.zeros((3, 3, 3)))
    >>> _ = fsdist.ingest_oct("finger.npy", "store")
    >>> fsdist.verify("store").failed
    {}
    """
    opened = open_to_check(store)
    summary = Summary(VERIFY)
    faults = bookkeeping_faults(opened)
    with Run(**options) as run:
        left = [fault for fault in faults if not _mended(run, fault, summary)]
        if any(fault.blocks for fault in left):
            summary.notes.append("No scan was read, since that comes first.")
            return summary
        contents = run.contents(opened)
        if has_remains(contents):
            cut_short = Fault("removals", "one was cut short.", lambda: erase_marked(contents))
            _mended(run, cut_short._replace(outcome="It is now finished."), summary)
            run.changed(opened)
        todo = run.contents(opened).readable
        if (chosen := run.selected(opened, where)) is not None:
            todo = todo[todo.index.isin(chosen)]
        todo = run.choose(todo, todo.index[:0], summary)
        _verify_scans(run, opened, in_stored_order(todo), summary)
        for step in run.contents(opened).steps:
            _verify_results(run, opened, step, todo.index, summary)
        return summary


@contextmanager
def _if_writable(summary: Summary) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if not is_read_only(error):
            raise
        if (note := "The store cannot be written to, so nothing was changed.") not in summary.notes:
            summary.notes.append(note)


def _mended(run: Run, fault: Fault, summary: Summary) -> bool:
    summary.failed[fault.key] = fault.what
    if fault.mend and not run.dry_run:
        with _if_writable(summary):
            fault.mend()
            summary.failed[fault.key] += f" {fault.outcome}"
            return True
    return False


def _verify_scans(run: Run, store: Store, todo: pd.DataFrame, summary: Summary) -> None:
    contents = run.contents(store)

    def record(rows: pd.DataFrame) -> None:
        with _if_writable(summary):
            record_digests(contents, rows)
            damaged = rows[rows["_damaged"].notna()].drop(columns="_digest", errors="ignore")
            record_rows(run, store, Measure(VERIFY, version={}), damaged)

    job = _job(lambda: stored_scans(todo), len(todo), _check_scans, store, record)
    is_copied = todo.reindex(columns=["_file"])["_file"].isna().all()
    job.may_run_here = is_copied and sum(todo.get("_bytes", ())) <= _BATCH_BYTES
    before = contents.damaged
    run.execute(store, job, summary, {})
    now = run.contents(store).ingested["_copy"]
    for scan in todo.index.intersection(list(summary.failed)):
        if now.get(scan) != todo.at[scan, "_copy"]:  # removed or replaced meanwhile
            del summary.failed[scan]
    sound = before.intersection(todo.index).difference(list(summary.failed))
    if len(sound) and not run.dry_run:
        with _if_writable(summary):
            _clear_marks(run.contents(store), sound)
            summary.lists["Marked as damaged before, but sound"] = sound.tolist()
            run.changed(store)


def _clear_marks(contents: Contents, scans: pd.Index) -> None:
    for step in contents.steps:
        contents.records(step).drop(lambda r: r.index.isin(scans) & r["_damaged"].notna())


def _verify_results(run: Run, store: Store, step: str, scans: pd.Index, summary: Summary) -> None:
    rows = run.contents(store).finished(step)
    rows = rows[rows["_pack"].notna() & rows.index.isin(scans)]
    packs = [_Pack(r["_pack"], Packed.of(r).shard) for r in each_row(rows.drop_duplicates("_pack"))]
    if not packs:
        return
    checked, damaged = Summary(f"{VERIFY} {step}"), set[str]()

    def note(found: pd.DataFrame) -> None:
        damaged.update(found.index[found["_damaged"].notna()])

    job = _job(lambda: packs, len(packs), _check_packs, store, note)
    job.may_run_here = sum(pack.size for pack in packs) <= _BATCH_BYTES
    run.execute(store, job, checked, {})
    summary.bytes += checked.bytes
    summary.tasks += checked.tasks
    summary.seconds += checked.seconds
    unread = {pack: why for pack, why in checked.failed.items() if pack not in damaged}
    # Another run may have replaced these results, and deleted their pack.
    rows = run.contents(store).finished(step)
    lost = rows.index[rows["_pack"].isin(damaged)]
    advice = f"its results of {step} are damaged. Once they are dropped, run that step again."
    if len(lost):
        with _if_writable(summary):
            run.contents(store).records(step).drop(lambda rows: rows["_pack"].isin(damaged))
            advice = f"its results of {step} were damaged and are dropped. Run that step again."
            run.changed(store)
    summary.failed = unread | dict.fromkeys(lost, advice) | summary.failed


def _job(
    items: Callable,
    count: int,
    check: Callable[..., list[Row]],
    store: Store,
    record: Callable[[pd.DataFrame], None],
) -> Job:
    return Job(
        VERIFY,
        items,
        count,
        graph=lambda batch: task(store, check, batch)(),
        record=record,
        memory=lambda _: 5 * SLAB_BYTES,
        batch_scans=_BATCH_SCANS,
        batch_bytes=_BATCH_BYTES,
        widest=count,
    )


def _check_scans(store: Store, batch: list[Scan]) -> list[Row]:
    sound: set[Shard] = set()

    def check(reading: Reading) -> Row:
        for _ in reading.slabs:
            pass
        place = reading.scan.place
        if isinstance(place, Source):
            return {"_digest": digest} if (digest := reading.digest()) else {}
        if (shard := place if isinstance(place, Shard) else place.shard) not in sound:
            check_document(store, shard)
            sound.add(shard)
        return {}

    return [attempt(reading.scan.scan, check, reading) for reading in read_each(store, batch)]


def _check_packs(store: Store, batch: list[_Pack]) -> list[Row]:
    def check(pack: _Pack) -> Row:
        read_chunk(store, pack.shard, 0)
        check_document(store, pack.shard)
        return {}

    return [attempt(pack.scan, check, pack) for pack in batch]
