"""What every ingest shares: which inputs are new, whether they fit, and recording them."""

import shutil
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from dask.utils import format_bytes

from fsdist.errors import FsdistError, ScanError
from fsdist.jobs.job import Graph, Job
from fsdist.jobs.machine import Run
from fsdist.jobs.summary import PASSED_OVER, Summary
from fsdist.readers.listing import Input, Listing
from fsdist.store.contents import INGEST, REMOVALS
from fsdist.store.digests import digest_of, scan_key
from fsdist.store.folder import Store
from fsdist.store.metadata import update_metadata
from fsdist.store.records import as_rows


class Arrival(NamedTuple):
    """An input, with the digest of any stored scan that has its name but another source."""

    input: Input
    namesake: str | None

    @property
    def scan(self) -> str:
        return self.input.scan

    @property
    def size(self) -> int:
        return self.input.size

    def require_no_clash(self, digest: str) -> None:
        if self.namesake not in (None, digest):
            raise ScanError(
                "the store holds a different scan of this name, from another source. Ingest a "
                "folder above both to keep the two, or replace the stored one with --force."
            )


@dataclass
class Intake:
    """One listing on its way into a store. `settings` are all that affects how files are read."""

    run: Run
    store: Store
    listing: Listing
    settings: dict[str, Any]
    restore: bool

    def __post_init__(self) -> None:
        self.summary = Summary(INGEST)
        self.contents = self.run.contents(self.store)
        self._source = digest_of(self.listing.root)
        self._inputs = {one.scan: one for one in self.listing.inputs}
        removed = self.contents.removed_keys
        self._removed = [scan for scan in self._inputs if removed and scan_key(scan) in removed]
        if self._removed and not self.restore:
            self.summary.lists["Left out, since they were removed (see --restore)"] = self._removed
            for scan in self._removed:
                del self._inputs[scan]
        if self.listing.passed_over:
            self.summary.lists[PASSED_OVER] = self.listing.passed_over
        self.scans = pd.Index(list(self._inputs), dtype="str", name="scan")
        ingested = self.contents.ingested
        self._stored = ingested[ingested["_error"].isna()]

    def others(self) -> pd.DataFrame:
        """Return the stored scans that are no part of this listing."""
        return self._stored[~self._stored.index.isin(self.scans)]

    def take_in(
        self,
        graph: Graph[Arrival],
        metadata: tuple[pd.DataFrame, pd.DataFrame | None],
        prepare: Callable[[], None] = lambda: None,
        **batching: Any,
    ) -> Summary:
        """Store what is new, changed or damaged, with its (given, inferred) metadata."""
        stamps = pd.Series([one.stamp for one in self._inputs.values()], self.scans, dtype="str")
        self._origins = f"{digest_of(self._source, self.settings)}-" + stamps
        unchanged = self._stored["_input"] == self._origins.reindex(self._stored.index)
        done = self._stored.index[unchanged].difference(self.contents.damaged)
        todo = self.run.choose(self._origins.to_frame(), done, self.summary).index
        foreign = self._stored[self._stored["_source"] != self._source]
        namesakes = {} if self.run.force else foreign["_digest"].to_dict()

        def arrivals() -> Iterator[Arrival]:
            return (Arrival(self._inputs[scan], namesakes.get(scan)) for scan in todo.tolist())

        self._require_space(sum(arrival.size for arrival in arrivals()))
        job = Job(INGEST, arrivals, len(todo), graph, self._record, widest=len(todo), **batching)
        if self.run.dry_run:
            self.run.execute(self.store, job, self.summary, self.settings)
            return self.summary
        self.store.create()
        prepare()
        self._restore_removed()
        self._forget_vanished_failures()
        # Metadata goes first so that an interrupted ingest is of use, but must not reach a
        # stored scan that only shares an input's name.
        self._describe(metadata, self.scans.difference(foreign.index))
        self.run.execute(self.store, job, self.summary, self.settings)
        self._describe(
            metadata, todo.intersection(foreign.index).difference(list(self.summary.failed))
        )
        self.run.changed(self.store)
        return self.summary

    def _record(self, rows: pd.DataFrame) -> None:
        # A file that has gone bad must not cost the store its good copy.
        spared = rows["_error"].notna() & rows.index.isin(self._stored.index)
        rows = rows[~spared]
        self.contents.records(INGEST).append(
            rows.assign(
                _input=self._origins.loc[rows.index], _source=self._source, _copy=uuid.uuid4().hex
            )
        )

    def _describe(
        self, metadata: tuple[pd.DataFrame, pd.DataFrame | None], scans: pd.Index
    ) -> None:
        if len(scans):
            given, inferred = (f if f is None else f[f.index.isin(scans)] for f in metadata)
            update_metadata(self.contents, given, inferred)

    def _restore_removed(self) -> None:
        if self.restore:
            rows = [{"scan": scan_key(scan), "removed": False} for scan in self._removed]
            self.contents.records(REMOVALS).append(as_rows(rows))

    def _forget_vanished_failures(self) -> None:
        """Drop the rows of files that could not be read and are no longer in the source."""
        rows = self.contents.ingested
        failed_here = rows.index[rows["_error"].notna() & (rows["_source"] == self._source)]
        if len(vanished := failed_here.difference(self.scans)):
            self.contents.records(INGEST).merge(lambda rows: rows.drop(vanished, errors="ignore"))
            self.summary.lists["Failed before, and gone from the source"] = vanished.tolist()

    def _require_space(self, needed: int) -> None:
        """Compressed files grow when stored, so each volume is checked again as it is written."""
        if self.store.is_local:
            folder = Path(self.store.url)
            free = shutil.disk_usage(next(p for p in (folder, *folder.parents) if p.exists())).free
            if needed > free:
                raise FsdistError(
                    f"The scans take {format_bytes(needed)}, but only {format_bytes(free)} are "
                    f"free at {self.store.url}. Make room, or take fewer with --limit."
                )
