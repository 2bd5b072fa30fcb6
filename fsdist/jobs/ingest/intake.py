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
from fsdist.names import is_among
from fsdist.readers.discovery.listing import Input, Listing
from fsdist.runtime.job import Graph, Job
from fsdist.runtime.runs import Run
from fsdist.runtime.summary import PASSED_OVER, Summary
from fsdist.store.contents import INGEST, METADATA, NAMING, REMOVALS
from fsdist.store.digests import digest_of, scan_key
from fsdist.store.folder import Store
from fsdist.store.metadata import Description, add_cells, replace_rows
from fsdist.store.records import as_rows, values_of
from fsdist.store.shards import delete_array

_CLASH = (
    "the store holds a different scan of this name, from another source. Ingest a folder above "
    "both into a new store to keep the two, or replace the stored one with --force."
)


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
            raise ScanError(_CLASH)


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
        self._foreign = self._stored.loc[self._stored["_source"] != self._source, "_digest"]

    def others(self) -> pd.DataFrame:
        """Return the stored scans that are no part of this listing."""
        return self._stored[~is_among(self._stored.index, self.scans)]

    def take_in(
        self,
        graph: Graph[Arrival],
        description: Description,
        prepare: Callable[[], None] = lambda: None,
        **batching: Any,
    ) -> Summary:
        """Store what is new, changed or damaged, with its metadata."""
        stamps = pd.Series([one.stamp for one in self._inputs.values()], self.scans, dtype="str")
        self._origins = f"{digest_of(self._source, self.settings)}-" + stamps
        unchanged = self._stored["_input"] == self._origins.reindex(self._stored.index)
        done = self._stored.index[unchanged].difference(self.contents.damaged)
        failed = self.contents.failed(INGEST)
        todo = self.run.choose(self._origins.to_frame(), done, self.summary, failed).index
        namesakes = {} if self.run.force else self._foreign.to_dict()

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
        if self.listing.whole:
            self._note_vanished()
        # Metadata goes first so that an interrupted ingest is of use, but must not reach a
        # stored scan that only shares an input's name.
        self._describe(description, self.scans.difference(self._foreign.index))
        self.run.execute(self.store, job, self.summary, self.settings)
        taken_over = todo.intersection(self._foreign.index).difference(list(self.summary.failed))
        self._describe(description, taken_over)
        self.run.changed(self.store)
        return self.summary

    def _record(self, rows: pd.DataFrame) -> None:
        records = self.contents.records(INGEST)
        rows = self._without_clashes(rows, records.news())
        # A file that has gone bad must not cost the store its good copy.
        rows = rows[~(rows["_error"].notna() & is_among(rows.index, self._stored.index))]
        if len(replaced := _differing(rows, self._foreign)):
            for step in (METADATA, NAMING):  # they describe the scan that makes way
                replace_rows(self.contents.records(step), pd.DataFrame(index=replaced))
        origins = self._origins.loc[rows.index]
        records.append(rows.assign(_input=origins, _source=self._source, _copy=uuid.uuid4().hex))

    def _without_clashes(self, rows: pd.DataFrame, news: pd.DataFrame) -> pd.DataFrame:
        """Leave alone what an ingest of another source has stored since this one began."""
        if self.run.force or "_digest" not in news:
            return rows
        clashing = _differing(rows, news.loc[news["_source"] != self._source, "_digest"].dropna())
        self.summary.failed |= dict.fromkeys(clashing, _CLASH)
        for key in rows.reindex(index=clashing, columns=["_volume"])["_volume"].dropna():
            delete_array(self.store, key)
        return rows.drop(clashing)

    def _describe(self, description: Description, scans: pd.Index) -> None:
        given, named, renames = description
        if len(scans) and len(given.columns):
            add_cells(self.contents.records(METADATA), given[is_among(given.index, scans)])
        if len(scans) and named is not None:
            records = self.contents.records(NAMING)
            unnamed = scans.difference(values_of(records.read()).dropna(how="all").index)
            replace_rows(records, named.loc[scans if renames else unnamed])

    def _restore_removed(self) -> None:
        if self.restore:
            rows = [{"scan": scan_key(scan), "removed": False} for scan in self._removed]
            self.contents.records(REMOVALS).append(as_rows(rows))

    def _note_vanished(self) -> None:
        """Name the scans that have left the source, and drop those that were never stored."""
        rows = self.contents.ingested
        gone = rows[(rows["_source"] == self._source) & ~is_among(rows.index, self.scans)]
        failed = gone["_error"].notna()
        if failed.any():
            names = gone.index[failed]
            self.contents.records(INGEST).merge(lambda rows: rows.drop(names, errors="ignore"))
            self.summary.lists["Failed before, and gone from the source"] = names.tolist()
        if not failed.all():
            heading = "Stored, but gone from the source (see `fsdist remove`)"
            self.summary.lists[heading] = gone.index[~failed].tolist()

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


def _differing(rows: pd.DataFrame, digests: pd.Series) -> pd.Index:
    """Return the scans of `rows` that were stored, and have another digest in `digests`."""
    if "_digest" not in rows or digests.empty:
        return rows.index[:0]
    ours = rows["_digest"].dropna()
    return ours.index[ours != digests.reindex(ours.index).fillna(ours)]
