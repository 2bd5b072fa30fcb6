"""The one machine behind every job: batch what is left, run it, record each batch, publish."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from copy import copy
from dataclasses import dataclass
from types import TracebackType
from typing import TYPE_CHECKING, Any, Self, TypedDict, TypeVar

import pandas as pd
from dask.system import CPU_COUNT

from fsdist.errors import FsdistError
from fsdist.locations import Location, is_read_only
from fsdist.names import is_among
from fsdist.runtime.batches import run_here, run_on_cluster, thread_count
from fsdist.runtime.cluster import Cluster
from fsdist.runtime.job import Job
from fsdist.runtime.summary import Progress, Summary
from fsdist.runtime.tasks import is_disk_full
from fsdist.store.folder import Store
from fsdist.store.records.rows import as_rows
from fsdist.store.records.runs import record_run
from fsdist.store.removal import erase_marked, has_removed_rows
from fsdist.store.views.contents import Contents
from fsdist.store.views.publishing import publish
from fsdist.store.views.table import table_of

if TYPE_CHECKING:
    from distributed import Client

Function = TypeVar("Function", bound=Callable[..., Any])

_WORKER_BASE_BYTES = 300 * 2**20  # Python with its libraries


RUN_OPTIONS = """client : distributed.Client, optional
        The dask cluster to run on. By default, a local one is started if the job is worth it.
    workers : int, optional
        How many local worker processes to start. By default, one for each core.
    scheduler : str, optional
        The address of a running dask scheduler.
    config : path, optional
        A TOML file that describes a cluster.
    force : bool
        Redo what is done.
    limit : int, optional
        Take only this many scans, for a trial.
    dry_run : bool
        Change nothing, and say what the run would need.
    progress : callable, optional
        Is given the step, the scans that are done, their total and the bytes done."""


def takes_run_options(function: Function) -> Function:
    """Name the options of a run in a docstring, where it has the line `**options`."""
    function.__doc__ = (function.__doc__ or "").replace("**options", RUN_OPTIONS)
    return function


class RunOptions(TypedDict, total=False):
    """What every function that does work takes."""

    client: "Client | None"
    workers: int | None
    scheduler: str | None
    config: Location | None
    force: bool
    limit: int | None
    dry_run: bool
    progress: Callable[[Progress], None] | None


@dataclass
class Run:
    """One call's steps on one cluster. Leaving it publishes the stores that they changed."""

    client: "Client | None" = None
    workers: int | None = None
    scheduler: str | None = None
    config: Location | None = None
    force: bool = False
    limit: int | None = None
    dry_run: bool = False
    progress: Callable[[Progress], None] | None = None

    def __post_init__(self) -> None:
        if self.limit is not None and self.limit < 1:
            raise FsdistError("--limit must be 1 or more.")
        self._cluster = Cluster(self.client, self.workers, self.scheduler, self.config)
        self._contents: dict[Store, Contents] = {}
        self._changed: set[Store] = set()
        self._removed_at_first: dict[Store, set[str]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        try:
            self._cluster.close()
        finally:
            # Finished work is published even so, but the first error is the one to report.
            with suppress(Exception) if error else nullcontext():
                for store in () if self.dry_run else self._changed:
                    self._settle(store)
        if error is not None and is_disk_full(error):
            raise FsdistError(
                "The disk is full. Finished work is kept: make room and run the command again."
            ) from error

    def contents(self, store: Store) -> Contents:
        """Return what `store` holds after the steps so far."""
        if store not in self._contents:
            self._contents[store] = Contents(store)
            self._removed_at_first[store] = self._contents[store].removed_keys
        return self._contents[store]

    def selected(self, store: Store, where: str | None) -> pd.Index | None:
        """Return the scans that meet the SQL condition `where`, or None for all."""
        if where is None:
            return None
        from fsdist.store.views.selection import matching

        return matching(self.contents(store), where)

    def table(self, store: Store) -> pd.DataFrame:
        """Return the table of results after the steps so far."""
        return table_of(self.contents(store))

    def changed(self, store: Store) -> None:
        """Note that the records or the profile of `store` were written to."""
        self._contents[store] = self.contents(store).refreshed()
        self._changed.add(store)

    def choose(
        self, scans: pd.DataFrame, done: pd.Index, summary: Summary, failed: pd.Index | None = None
    ) -> pd.DataFrame:
        """Return the scans that this run takes on, and count the others.

        Those that have `failed` come last, so that they cannot use up every trial run.
        """
        todo = scans if self.force else scans[~is_among(scans.index, done)]
        if failed is not None and len(failed):
            todo = todo.iloc[is_among(todo.index, failed).argsort(kind="stable")]
        chosen = todo.iloc[: self.limit]
        summary.skipped += len(scans) - len(todo)
        summary.left += len(todo) - len(chosen)
        return chosen

    def execute(
        self, store: Store, job: Job[Any], summary: Summary, settings: dict[str, Any]
    ) -> None:
        """Run `job` and fill in `summary`. `settings` go into the run's record."""
        self.execute_parts(store, job.step, [job], job.count, summary, settings)

    def execute_parts(
        self,
        store: Store,
        step: str,
        jobs: Iterable[Job[Any]],
        total: int,
        summary: Summary,
        settings: dict[str, Any],
    ) -> None:
        """Run the jobs of a store's parts as one step, of `total` scans."""
        summary.dry_run = self.dry_run
        if self.dry_run:
            for job in jobs:
                self._estimate(job, summary)
            return
        with self.recording(store, step, summary, settings):
            try:
                for job in jobs:
                    if job.count:
                        self._record_batches(job, total, summary)
            except BaseException:
                summary.left += total - summary.scans
                raise

    @contextmanager
    def recording(
        self, store: Store, step: str, summary: Summary, settings: dict[str, Any]
    ) -> Iterator[None]:
        """Frame the writing of a step's rows: however that ends, merge them and record the run.

        A step that writes no row leaves no trace.
        """
        store.sweep_unfinished()
        started, finished = time.perf_counter(), False
        writes = self.contents(store).writes
        try:
            yield
            finished = True
        finally:
            summary.seconds += time.perf_counter() - started
            self.changed(store)
            with nullcontext() if finished else suppress(Exception):
                if self.contents(store).writes > writes:
                    self.contents(store).merge_written()
                    options = {"force": self.force, "limit": self.limit}
                    record_run(store, summary.for_the_record(finished, settings | options))

    def connect(self) -> "Client":
        """Start the cluster now, so that other calls can share it."""
        return self._cluster.connect()

    def with_options(self, **options: Any) -> "Run":
        """Return this run, on the same cluster, with another `force` or `limit` for some steps."""
        other = copy(self)
        vars(other).update(options)
        return other

    def _settle(self, store: Store) -> None:
        contents = self.contents(store).refreshed()
        contents.merge_written()
        newly_removed = contents.removed_keys - self._removed_at_first[store]
        if newly_removed or (contents.writes and has_removed_rows(contents)):
            erase_marked(contents)
        try:
            publish(contents)
        except OSError as error:
            if contents.writes or not is_read_only(error):
                raise

    def _record_batches(self, job: Job[Any], total: int, summary: Summary) -> None:
        self._report(job, total, summary)
        if job.may_run_here and job.count == total and not self._cluster.is_chosen:
            results = run_here([list(job.items())], job.graph)
        else:
            client = self._cluster.connect(job.widest if job.count == total else None)
            results = run_on_cluster(client, job.batches(thread_count(client)), job.graph)
        with closing(results):
            for items, rows in results:
                job.record(as_rows(rows))
                summary.scans += len(items)
                summary.bytes += sum(item.size for item in items)
                summary.failed |= {row["scan"]: row["_error"] for row in rows if "_error" in row}
                self._report(job, total, summary)

    def _estimate(self, job: Job[Any], summary: Summary) -> None:
        summary.scans += job.count
        for batch in job.batches(self.workers or CPU_COUNT):
            summary.bytes += sum(item.size for item in batch)
            summary.tasks += len(job.graph(batch).dask)
            needed = _WORKER_BASE_BYTES + max(map(job.memory, batch))
            summary.worker_memory = max(summary.worker_memory, needed)

    def _report(self, job: Job[Any], total: int, summary: Summary) -> None:
        if self.progress:
            self.progress(Progress(job.step, summary.scans, total, summary.bytes))
