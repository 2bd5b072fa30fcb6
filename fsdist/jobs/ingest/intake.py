"""What every ingest shares: taking a listing into a store, portion by portion."""

import shutil
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from dask.utils import format_bytes

from fsdist.errors import FsdistError
from fsdist.jobs.ingest.arrivals import Arrival
from fsdist.jobs.ingest.describing import Description
from fsdist.jobs.ingest.portions import Portion, Terms
from fsdist.readers.discovery.listing import Listing
from fsdist.runtime.job import Graph, Job
from fsdist.runtime.runs import Run
from fsdist.runtime.summary import PASSED_OVER, Summary
from fsdist.store.documents import read_document, write_document
from fsdist.store.folder import Store
from fsdist.store.records.parts import sample_step
from fsdist.store.records.runs import read_runs
from fsdist.store.views.contents import INGEST, REMOVALS

_LAST_SOURCE_FILE = "last-source.json"


@dataclass
class Intake:
    """One listing on its way into a store."""

    run: Run
    store: Store
    listing: Listing
    terms: Terms
    prefix: str = ""

    def __post_init__(self) -> None:
        self.prefix = _as_prefix(self.prefix)
        self.summary = Summary(INGEST)
        if self.listing.passed_over:
            self.summary.lists[PASSED_OVER] = self.listing.passed_over
        self._require_removals()

    def names(self) -> Iterator[str]:
        """Yield the name of every input, also of those that will be left out."""
        return (self.prefix + one.scan for one in self.listing.inputs)

    def portions(self) -> Iterator[Portion]:
        inputs, step = self.listing.inputs, sample_step()
        samples = [(self.prefix + inputs[n].scan, step) for n in range(0, len(inputs), step)]

        def place(name: str | None) -> int:
            if name is None:
                return len(inputs)
            return bisect_left(inputs, name, key=lambda one: self.prefix + one.scan)

        for part in self.run.contents(self.store).parts(samples):
            own = inputs[place(part.part.start) : place(part.part.stop)]
            if self.prefix:
                own = [one._replace(scan=self.prefix + one.scan) for one in own]
            yield Portion(part, own, self.terms, self.run.force)

    def take_in(
        self,
        graph: Graph[Arrival],
        description: Description,
        where: str | None = None,
        prepare: Callable[[], None] = lambda: None,
        **batching: Any,
    ) -> Summary:
        """Store what is new, changed or damaged, with its metadata."""
        run, summary = self.run, self.summary

        def planned(tally: Summary) -> Iterator[Portion]:
            room = run.limit
            for portion in self.portions():
                if where is not None:
                    portion.narrow(description.chosen(portion.contents, portion.urls(), where))
                portion.plan(run.with_options(limit=room), tally)
                room = room and room - len(portion.todo)
                yield portion

        def jobs() -> Iterator[Job[Arrival]]:
            for portion in planned(Summary(INGEST)):
                count, remarks = len(portion.todo), portion.remarks
                if not run.dry_run:
                    portion.begin(description, summary, self.listing.whole, awaited_from)
                yield Job(
                    INGEST, portion.arrivals, count, graph, portion.record, widest=count, **batching
                )
                if not run.dry_run:
                    portion.end(description)
                for note, (first, *others) in remarks.items():
                    summary.notes.append(
                        f"{first}{f' and {len(others):,} more' * bool(others)}: {note}"
                    )

        needs = [(len(portion.todo), portion.new_bytes()) for portion in planned(summary)]
        total, size = map(sum, zip(*needs, strict=True))
        self._require_space(size)
        if not run.dry_run and (total or not self.store.marker()):
            self.store.create()
        prepare()
        # Inputs that a trial run only described belong to the last source that had new ones.
        last = read_document(self.store, _LAST_SOURCE_FILE, "Delete it.") or {}
        awaited_from = last.get("source", self.terms.source)
        if total and not run.dry_run:
            write_document(self.store, _LAST_SOURCE_FILE, {"source": self.terms.source})
        run.execute_parts(self.store, INGEST, jobs(), total, summary, self.terms.settings)
        return summary

    def others(self) -> Iterator[pd.DataFrame]:
        """Yield the rows of the stored scans that are no part of this listing."""
        return (portion.others() for portion in self.portions())

    def _require_removals(self) -> None:
        had_some = any(REMOVALS in run.get("records", ()) for run in read_runs(self.store, last=1))
        if had_some and not self.run.contents(self.store).records(REMOVALS).files():
            raise FsdistError(
                f"{self.store.url} has lost its record of removals, so removed scans could come "
                "back. Restore records/removals from a backup, or run `fsdist verify`."
            )

    def _require_space(self, needed: int) -> None:
        """Compressed files grow when stored, so each volume is checked again as it is written."""
        if self.store.is_local:
            folder = Path(self.store.url)
            free = shutil.disk_usage(next(p for p in (folder, *folder.parents) if p.exists())).free
            if needed > free:
                raise FsdistError(
                    f"The scans take {format_bytes(needed)}, but only {format_bytes(free)} are "
                    f"free at {self.store.url}. Make room, take fewer with --limit, or leave them "
                    "where they are with --in-place."
                )


def _as_prefix(text: str) -> str:
    """A prefix is a folder, unless it ends as the start of a name does."""
    prefix = text.replace("\\", "/").strip("/")
    if prefix and {"", ".", ".."} & set(prefix.split("/")):
        raise FsdistError(f"The prefix {text} has an empty, . or .. part.")
    return prefix if not prefix or text.endswith(("_", "-")) else prefix + "/"
