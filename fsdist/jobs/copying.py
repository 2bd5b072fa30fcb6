"""The job that copies scans, with all that is known of them, into a full store of their own."""

import uuid
from functools import partial
from typing import Unpack

import pandas as pd

from fsdist.errors import DamagedData, FsdistError, ScanError
from fsdist.jobs.ingest.prints import PATTERNS_FILE
from fsdist.locations import Location
from fsdist.runtime.graphs import FAN_OUT_BYTES
from fsdist.runtime.job import Job
from fsdist.runtime.reading import Reading, read_each
from fsdist.runtime.runs import Run, RunOptions, takes_run_options
from fsdist.runtime.summary import Summary
from fsdist.runtime.tasks import attempt, task
from fsdist.store.arrays.packs import PACK_BYTES, PLACE_COLUMNS, Row, pack_arrays, stack_prints
from fsdist.store.arrays.scans import Scan, in_stored_order, read_arrays, stored_scans
from fsdist.store.arrays.shards import Shard
from fsdist.store.arrays.volumes import plan_volume, volume_row, write_volume
from fsdist.store.digests import scan_key
from fsdist.store.documents import read_document, write_document
from fsdist.store.folder import Store
from fsdist.store.records.rows import as_rows
from fsdist.store.records.steps import step_files
from fsdist.store.removal import erase_for_now, mark_removed
from fsdist.store.scanners import SCANNER_FILE
from fsdist.store.views.contents import INGEST, METADATA, NAMING, REMOVALS, VERIFY, Contents

_ORIGIN_FILE = "copied-from.json"
_PLACES = [*PLACE_COLUMNS, "_volume", "_chunk_rows", "_file", "_layout", "_opening"]


@takes_run_options
def copy(
    store: Location, new_store: Location, *, where: str | None = None, **options: Unpack[RunOptions]
) -> Summary:
    """Copy scans with their metadata and results. The copy holds nothing of the other scans.

    Scans that were ingested in place get their voxels or pixels. A second run finishes the copy,
    or brings it up to date: what was removed, or meets none of the copy's conditions any more,
    is erased from it.

    Parameters
    ----------
    store : path or URL
        A store of either kind.
    new_store : path or URL
        A new place, or an earlier copy of this store.
    where : str, optional
        An SQL condition that chooses the scans.
    **options

    Examples
    --------
    >>> np.save("finger.npy", np.zeros((3, 3, 3)))
    >>> _ = fsdist.ingest_oct("finger.npy", "store", in_place=True)
    >>> fsdist.copy("store", "for-a-colleague", where="status <> 'failed'").scans
    1
    """
    source = Store.open(store)
    target = Store.open_or_plan(new_store, source.kind)
    with Run(**options) as run:
        old, origin = run.contents(source), read_document(target, _ORIGIN_FILE, "Copy anew.") or {}
        is_copy = origin.get("id") == source.identity()
        if target == source or (run.contents(target).recorded and not is_copy):
            raise FsdistError(f"{new_store} is not a copy of {store}. Name a new folder.")
        # The copy holds what any of its conditions chooses now.
        conditions = list(dict.fromkeys([*(origin["where"] if is_copy else ()), where]))
        scans = old.ingested.index[:0]
        for condition in conditions:
            chosen = run.selected(source, condition)
            scans = scans.union(old.ingested.index if chosen is None else chosen)
        if scans.empty and where is not None and not is_copy:
            raise FsdistError(f"No scan meets the condition {where}.")
        summary = Summary("copy")
        if not run.dry_run:
            write_document(target, _ORIGIN_FILE, {"id": source.identity(), "where": conditions})
            for key in (SCANNER_FILE, PATTERNS_FILE, *step_files(source)):
                if document := read_document(source, key, "Run `fsdist verify`."):
                    write_document(target, key, document)
            run.changed(target)
            _withdraw(old, run.contents(target), scans, None in conditions, summary)
            run.changed(target)
        scans = scans[~run.contents(target).is_removed(scans)]
        _copy_scans(run, old, target, scans, summary)
        if not run.dry_run:
            with run.recording(target, "copy results", Summary("copy results"), {}):
                _copy_records(old, run.contents(target), scans, summary)
        return summary


def _withdraw(
    old: Contents, new: Contents, chosen: pd.Index, is_whole: bool, summary: Summary
) -> None:
    """Follow the store's removals, and erase what it has replaced or what is not chosen."""
    # A colleague need not know who else was removed, but must lose what was copied before.
    known = [*map(scan_key, new.ingested.index.tolist()), *new.rows(REMOVALS).index]
    marks = old.rows(REMOVALS)
    new.records(REMOVALS).take_over(marks if is_whole else marks[marks.index.isin(known)])
    shared = new.ingested.index.intersection(old.ingested.index)
    ours, theirs = new.ingested.loc[shared], old.ingested.loc[shared]
    # A source that was never read is known only by its file.
    is_same = (ours["_digest"] == theirs["_digest"]).where(
        theirs["_digest"].notna(), ours["_input"] == theirs["_input"]
    )
    if len(stale := shared[~(is_same.astype(bool) & shared.isin(chosen))]):
        erase_for_now(new, stale)
    if len(unchosen := stale.difference(chosen)):
        summary.lists["Erased from the copy, as they are no longer chosen"] = unchosen.tolist()


def _copy_scans(run: Run, old: Contents, target: Store, scans: pd.Index, summary: Summary) -> None:
    new, wanted = run.contents(target), old.readable[old.readable.index.isin(scans)]
    todo = run.choose(wanted, new.ingested.index.difference(new.damaged), summary)
    voxel_um = old.scanner.voxel_um.model_dump() if old.scanner else None

    def record(rows: pd.DataFrame) -> None:
        rows = rows[rows["_error"].isna()]
        known = old.ingested.loc[rows.index].drop(columns=[*_PLACES, "_time"], errors="ignore")
        placed = rows.filter(_PLACES).assign(_copy=uuid.uuid4().hex)
        digests = known["_digest"].fillna(rows.get("_digest", known["_digest"]))
        new.records(INGEST).append(known.assign(**placed, _digest=digests))
        # This may have been a source's first reading, which shows whether it was removed.
        is_new = known["_digest"].isna() & known.reindex(columns=["_restored"])["_restored"].isna()
        if len(removed := digests[is_new & digests.isin(old.removals["_digest"].dropna())]):
            mark_removed(new, removed.index, removed)
            summary.lists.setdefault("Left out, since they were removed", []).extend(removed.index)

    job = Job(
        "copy",
        items=lambda: stored_scans(in_stored_order(todo)),
        count=len(todo),
        graph=lambda batch: task(target, _copy_batch, old.store, voxel_um, batch)(),
        record=record,
        memory=lambda _: 6 * PACK_BYTES,
        batch_scans=1024,
        batch_bytes=PACK_BYTES if target.kind == "prints" else 2 * FAN_OUT_BYTES,
        may_run_here=sum(todo.get("_bytes", ())) <= 2 * FAN_OUT_BYTES,
        widest=len(todo),
    )
    run.execute(target, job, summary, {})


def _copy_batch(
    target: Store, source: Store, voxel_um: dict[str, float] | None, batch: list[Scan]
) -> list[Row]:
    def row(reading: Reading) -> Row:
        scan = reading.scan
        try:
            if target.kind == "prints":
                return {"pixels": reading.whole()}
            shard = plan_volume(scan.scan, repr(scan.place), scan.shape, scan.dtype)
            if isinstance(scan.place, Shard):
                shard = shard._replace(chunk_rows=scan.place.chunk_rows)
            write_volume(target, scan.scan, shard, (slab for _, slab in reading.slabs), voxel_um)
        except DamagedData as error:  # the fault is not the copy's
            raise ScanError(f"{error}. Run `fsdist verify` on {source.url}.") from None
        return volume_row(shard) | {"_digest": reading.digest()}

    source.require_in_reach()
    return stack_prints(target, (attempt(r.scan.scan, row, r) for r in read_each(source, batch)))


def _copy_records(old: Contents, new: Contents, scans: pd.Index, summary: Summary) -> None:
    failed = old.ingested[old.ingested["_error"].notna() & old.ingested.index.isin(scans)]
    new.records(INGEST).take_over(failed.drop(new.ingested.index, errors="ignore"))
    here = scans.intersection(new.ingested.index.union(failed.index))
    for step in (METADATA, NAMING):
        new.records(step).take_over(old.rows(step)[old.rows(step).index.isin(here)])
    for step in old.steps:
        rows = old.current(step)
        rows = rows[rows.index.isin(here) & rows["_damaged"].isna() & (step != VERIFY)]
        if "_with" in rows:
            rows = rows[rows["_with"].isna() | rows["_with"].isin(here)]
        try:
            new.records(step).take_over(rows, partial(_repacked, old.store, new.store, step))
        except DamagedData as error:
            summary.failed[f"records/{step}"] = f"{error}. Run `fsdist verify`, then copy again."


def _repacked(source: Store, target: Store, step: str, rows: pd.DataFrame) -> pd.DataFrame:
    arrays = ({"scan": scan, **found} for scan, found in read_arrays(source, rows))
    places = as_rows(pack_arrays(target, step, arrays)).filter(PLACE_COLUMNS)
    return rows.assign(**places.reindex(rows.index))
