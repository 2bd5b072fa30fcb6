"""The one driver: give each stored scan that lacks it the result of a measure."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import pandas as pd

from fsdist.measure import Measure
from fsdist.names import is_among
from fsdist.runtime import graphs
from fsdist.runtime.job import Job
from fsdist.runtime.recording import record_in, settings_of
from fsdist.runtime.runs import Run
from fsdist.runtime.summary import Summary
from fsdist.store.arrays.packs import PACK_BYTES
from fsdist.store.arrays.scans import Scan, each_row, in_stored_order, packed_in, stored_scans
from fsdist.store.arrays.volumes import SLAB_BYTES
from fsdist.store.folder import Store
from fsdist.store.records.rows import values_of
from fsdist.store.views.contents import Contents

_DAMAGED = "the stored copy is damaged, or the source has changed. Ingest it again."


class _Portions(NamedTuple):
    """How work on one kind of scan is handed out."""

    batch_scans: int
    batch_bytes: int
    """Either makes a batch of about a second."""
    few_bytes: int
    """Less than this is done before a local cluster would have started."""
    bytes_a_place: int
    """The memory that maps and filters take for each A-scan or pixel."""


_PORTIONS = {
    "oct": _Portions(48, 2**30, 256 * 2**20, 48),
    "prints": _Portions(128, PACK_BYTES, 4 * 2**20, 40),
}


def measure_scans(
    run: Run, store: Store, measure: Measure, scans: pd.Index | None = None, needs: bool = True
) -> Summary:
    """Measure the scans, or those in `scans`, that lack a current result or that failed.

    What the measure needs is brought up to date first, unless the caller has seen to it.
    """
    Store.open(store, measure.kind)
    earlier = [
        measure_scans(run.with_options(force=False), store, need, scans)
        for need in measure.needed
        if needs
    ]
    summary = Summary(measure.name)

    def plans(tally: Summary) -> Iterator[tuple[Contents, pd.DataFrame]]:
        room = run.limit
        for part in run.contents(store).parts():
            todo = _left_to_do(run.with_options(limit=room), part, measure, scans, tally)
            room = room and room - len(todo)
            yield part, todo

    def jobs() -> Iterator[Job[Scan]]:
        for part, todo in plans(Summary(measure.name)) if total else ():
            yield _job(part, measure, todo)
            if len(todo) and not run.dry_run:
                _account_for_changes(part.refreshed(), measure, todo, summary)

    total = sum(len(todo) for _, todo in plans(summary))
    if summary.unread:
        summary.notes.append(
            f"Left out, as their ingest failed: {summary.unread:,}. `fsdist status` says why."
        )
    for step in earlier:
        summary.add_needed(step)
    run.execute_parts(store, measure.name, jobs(), total, summary, measure.settings)
    return summary


def _job(contents: Contents, measure: Measure, todo: pd.DataFrame) -> Job[Scan]:
    store = contents.store
    portions, sizes = _PORTIONS[store.kind], todo.get("_bytes", pd.Series(dtype=float))
    fans_out = bool(measure.per_slab) and sizes.max() > graphs.FAN_OUT_BYTES
    # Code that may crash stays out of the command: a user's, a decoder, or one that has failed.
    is_safe = not (
        measure.own
        or todo.get("_file", sizes[:0]).notna().any()
        or is_among(contents.failed(measure.name), todo.index).any()
    )
    return Job(
        measure.name,
        items=partial(_with_needs, contents, measure, todo),
        count=len(todo),
        graph=partial(graphs.measure_graph, store, measure, contents.scanner),
        record=partial(record_in, contents, measure),
        memory=partial(_memory, measure, portions),
        batch_scans=portions.batch_scans,
        batch_bytes=portions.batch_bytes,
        alone_above=graphs.FAN_OUT_BYTES,
        may_run_here=is_safe and sizes.sum() <= portions.few_bytes,
        widest=None if fans_out else len(todo),
    )


def _left_to_do(
    run: Run, contents: Contents, measure: Measure, scans: pd.Index | None, summary: Summary
) -> pd.DataFrame:
    """Return the catalog's rows that this run takes on."""
    wanted = contents.catalog
    if scans is not None:
        wanted = wanted[is_among(wanted.index, contents.part.of(scans.to_frame()).index.unique())]
    unread = contents.ingested["_error"].reindex(wanted.index).notna()
    summary.failed |= wanted.loc[~unread, "_error"].dropna().to_dict()
    summary.unread += int(unread.sum())
    wanted = wanted[wanted["_error"].isna()]
    for need in measure.needed:
        errors = contents.current(need.name, settings_of(need))["_error"]
        summary.failed |= errors.reindex(wanted.index).dropna().to_dict()
        if not run.dry_run:  # in which the earlier step has not run, but would have
            wanted = wanted[is_among(wanted.index, errors.index[errors.isna()])]
    done = contents.finished(measure.name, settings_of(measure)).index
    if measure.own and contents.records(measure.name).newest().get("_settings") != settings_of(
        measure
    ):
        done = done[:0]  # the table shows the last code's results, so this code must be the last
    withheld = done.intersection(contents.damaged).intersection(wanted.index)
    summary.failed |= dict.fromkeys(withheld, _DAMAGED)
    todo = run.choose(wanted, done, summary, contents.failed(measure.name))
    return in_stored_order(todo)


def _with_needs(contents: Contents, measure: Measure, todo: pd.DataFrame) -> Iterator[Scan]:
    tables = [contents.rows(need.name).reindex(todo.index) for need in measure.needed]
    names = [values_of(rows).columns for rows in tables]
    for scan, *rows in zip(stored_scans(todo), *map(each_row, tables), strict=True):
        known = {name: row[name] for row, own in zip(rows, names, strict=True) for name in own}
        yield scan._replace(needed=tuple(map(packed_in, rows)), known=known) if rows else scan


def _memory(measure: Measure, portions: _Portions, scan: Scan) -> int:
    held = 6 * SLAB_BYTES + (scan.size if measure.function else 0)  # with those read ahead
    return held + portions.bytes_a_place * scan.shape[0] * scan.shape[1]


def _account_for_changes(
    contents: Contents, measure: Measure, todo: pd.DataFrame, summary: Summary
) -> None:
    """A scan that was removed or replaced during the run has not failed."""
    tried = todo.index.intersection(list(summary.failed))
    if len(tried):
        for scan in tried.difference(contents.current(measure.name, settings_of(measure)).index):
            del summary.failed[scan]
    if removed := todo.index[contents.is_removed(todo.index)].tolist():
        summary.lists.setdefault("Left out, since they were removed", []).extend(removed)
