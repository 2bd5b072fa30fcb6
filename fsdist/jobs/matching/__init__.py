"""The job that scores pairs of scans with the matcher."""

import time
from collections.abc import Iterator
from functools import partial
from typing import Unpack

import numpy as np
import pandas as pd

from fsdist.errors import FsdistError
from fsdist.jobs.matching.names import finger_numbers
from fsdist.jobs.matching.pairings import all_between, all_within, sampled
from fsdist.jobs.matching.rosters import roster_of
from fsdist.jobs.matching.tables import NO_PAIRS, pair_table, require_table_name, write_tables
from fsdist.locations import UNFINISHED_SUFFIX, Location, absolute
from fsdist.runtime.runs import Run, RunOptions, takes_run_options
from fsdist.runtime.summary import Summary
from fsdist.store.folder import Store

_NO_NAMES = (
    "The metadata does not tell which scans show one finger, so there is no column `mated`. "
    "Add `finger`, and `subject` if need be, with `fsdist annotate`."
)


@takes_run_options
def match(
    store: Location,
    scores: Location,
    *,
    all: bool = False,
    against: Location | None = None,
    where: str | None = None,
    **options: Unpack[RunOptions],
) -> Summary:
    """Score pairs of scans, and write them as a table.

    It has the columns `probe`, `reference`, `score` and, where `subject` and `finger` tell,
    `mated`. Volumes are matched by the prints that `extract` gives.

    Parameters
    ----------
    store : path or URL
        A store of prints or of volumes.
    scores : path or URL
        The .csv or .parquet file to write.
    all : bool
        Write every pair once. By default, the mated pairs and a fair sample of the others.
    against : path or URL, optional
        Another store, whose scans are the references.
    where : str, optional
        An SQL condition that chooses the scans of `store`.
    **options

    Examples
    --------
    >>> _ = fsdist.write_prints("files", subjects=1, frames=1, resolutions=[500])
    >>> _ = fsdist.ingest_prints("files", "store", metadata="files/truth.csv")
    >>> fsdist.match("store", "scores.csv", all=True).notes[-1]
    'Pairs written to scores.csv: 66.'
    """
    require_table_name(scores)
    started = time.perf_counter()
    with Run(**options) as run:
        summary = Summary("match", run.dry_run)
        opened, other = Store.open(store), None if against is None else Store.open(against)
        if other == opened:
            raise FsdistError(f"{against} is the store itself. Leave out --against.")
        waiting = absolute(scores) + UNFINISHED_SUFFIX if all else None
        empty, parts = scored_tables(run, opened, where, summary, other, waiting)
        if run.dry_run:
            next(parts, None)
        else:
            written = write_tables(scores, empty, parts)
            summary.notes += [_NO_NAMES] * ("mated" not in empty)
            summary.notes.append(f"Pairs written to {scores}: {written:,}.")
    summary.seconds = time.perf_counter() - started
    return summary


def scored_tables(
    run: Run,
    store: Store,
    where: str | None,
    summary: Summary,
    against: Store | None = None,
    waiting: str | None = None,
) -> tuple[pd.DataFrame, Iterator[pd.DataFrame]]:
    """Return the table of pairs with no rows, and its parts, which are scored as they are taken.

    They are a sample, unless there is a folder for finished parts of all pairs to be `waiting` in.
    """
    ours = theirs = roster_of(run, store, where, summary)
    if against is None:
        fingers = (finger_numbers(ours.table),) * 2
    else:
        theirs = roster_of(run, against, None, summary)
        names = pd.concat(r.table.reindex(columns=["subject", "finger"]) for r in (ours, theirs))
        first, second = np.split(finger_numbers(names), [len(ours.table)])
        fingers = first, second
    if waiting is None:
        scored = sampled(run, ours, theirs, fingers, summary)
    elif against is None:
        scored = all_within(run, ours, summary)
    else:
        scored = all_between(run, ours, theirs, summary, waiting)
    named = partial(pair_table, scans=(ours.table.index, theirs.table.index), fingers=fingers)
    return named(NO_PAIRS), map(named, scored)
