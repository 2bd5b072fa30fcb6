"""What every ingest shares: which inputs are new, whether they fit, and recording them."""

import shutil
import unicodedata
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from dask.utils import format_bytes

from fsdist.errors import FsdistError
from fsdist.jobs.ingest.arrivals import CLASH, Arrival, Namesake
from fsdist.jobs.ingest.describing import Description, forget_description
from fsdist.names import is_among
from fsdist.readers.discovery.listing import Listing
from fsdist.runtime.job import Graph, Job
from fsdist.runtime.runs import Run
from fsdist.runtime.summary import PASSED_OVER, Summary
from fsdist.store.contents import INGEST, REMOVALS
from fsdist.store.digests import digest_of, scan_key
from fsdist.store.folder import Store
from fsdist.store.records import as_rows, new_rows
from fsdist.store.removal import discard_arrays, mark_removed
from fsdist.store.runs import read_runs
from fsdist.store.scans import each_row

_LEFT_OUT = "Left out, since they were removed (see --restore)"
_WAS_REMOVED = "its file now holds a scan that was removed (see --restore). The stored one stays."


@dataclass
class Intake:
    """One listing on its way into a store. `settings` are all that affects how files are read."""

    run: Run
    store: Store
    listing: Listing
    settings: dict[str, Any] = field(default_factory=dict)
    restore: bool = False
    replace: bool = False
    in_place: bool = False
    prefix: str = ""
    is_derived: bool = False
    """Whether the inputs are made by fsdist, so that a new one replaces the old of its source."""

    def __post_init__(self) -> None:
        self.summary = Summary(INGEST)
        self.contents = self.run.contents(self.store)
        self._require_removals()
        self.source = digest_of(self.listing.root)
        prefix = _as_prefix(self.prefix)
        self.inputs = {
            prefix + i.scan: i._replace(scan=prefix + i.scan) for i in self.listing.inputs
        }
        self.listed = pd.Index(list(self.inputs), dtype="str", name="scan")
        ingested = self.contents.ingested
        self._stored = ingested[ingested["_error"].isna()]
        self._removed_contents = self.contents.removals["_digest"].dropna()
        self._marks = self._marks_on_names()
        self.scans = self.listed if self.restore else self.listed.drop(list(self._marks))
        self._recorded: list[pd.Series] = []
        self._remarks: dict[str, list[str]] = defaultdict(list)
        if self._marks and not self.restore:
            self.summary.lists[_LEFT_OUT] = list(self._marks)
        if self.listing.passed_over:
            self.summary.lists[PASSED_OVER] = self.listing.passed_over

    def others(self) -> pd.DataFrame:
        """Return the stored scans that are no part of this listing."""
        return self._stored[~is_among(self._stored.index, self.listed)]

    def take_in(
        self,
        graph: Graph[Arrival],
        description: Description,
        where: str | None = None,
        prepare: Callable[[], None] = lambda: None,
        **batching: Any,
    ) -> Summary:
        """Store what is new, changed or damaged, with its metadata."""
        if where is not None:
            urls = [self.inputs[scan].url for scan in self.scans.tolist()]
            self.scans = description.chosen(self.contents, pd.Series(urls, self.scans), where)
        todo, done = self._left_to_do()
        new = todo.difference(self._stored.index)
        self._require_space(0 if self.in_place else sum(self.inputs[s].size for s in new.tolist()))
        arrivals = lambda: self._arrivals(todo)  # noqa: E731
        job = Job(INGEST, arrivals, len(todo), graph, self._record, widest=len(todo), **batching)
        if self.run.dry_run:
            prepare()
            self.run.execute(self.store, job, self.summary, self.settings)
            return self.summary
        if len(todo):
            self.store.create()
        prepare()
        self.contents = self.run.contents(self.store)
        self._restore_removed()
        if self.listing.whole:
            self._note_vanished()
        # Metadata goes first so that an interrupted ingest is of use, but must not reach a
        # stored scan that may only share an input's name.
        description.record(self.contents, self.scans.difference(self._stored.index), renew=True)
        description.record(self.contents, done, renew=False)
        self.run.execute(self.store, job, self.summary, self.settings)
        self._note_overtaken()
        for note, (first, *others) in self._remarks.items():
            self.summary.notes.append(
                f"{first}{f' and {len(others):,} more' * bool(others)}: {note}"
            )
        again = todo.difference(new).difference(list(self.summary.failed))
        description.record(self.contents, again, renew=True)
        self.run.changed(self.store)
        return self.summary

    def _marks_on_names(self) -> dict[str, str]:
        """Return the key under which each input was removed, in whichever Unicode form."""
        removed = self.contents.removed_keys
        return {
            scan: key
            for scan in (self.listed.difference(self._stored.index).tolist() if removed else ())
            for name in (scan, *(unicodedata.normalize(form, scan) for form in ("NFC", "NFD")))
            if (key := scan_key(name)) in removed
        }

    def _left_to_do(self) -> tuple[pd.Index, pd.Index]:
        stamps = [self.inputs[scan].stamp for scan in self.scans.tolist()]
        stamped = pd.Series(stamps, self.scans, dtype="str")
        self._origins = f"{digest_of(self.source, self.settings)}-" + stamped
        unchanged = self._stored["_input"] == self._origins.reindex(self._stored.index)
        if not self.in_place and "_file" in self._stored:
            unchanged &= self._stored["_file"].isna()
        done = self._stored.index[unchanged].difference(self.contents.damaged)
        failed = self.contents.failed(INGEST)
        todo = self.run.choose(self._origins.to_frame(), done, self.summary, failed).index
        return todo, done.difference(todo)

    def _arrivals(self, todo: pd.Index) -> Iterator[Arrival]:
        damaged = set(self.contents.damaged)
        for row in each_row(self._stored.reindex(todo)):
            one, is_copy = self.inputs[row["scan"]], "_digest" in row and "_file" not in row
            namesake = None
            if "_copy" in row:
                reading, _, stamp = row["_input"].partition("-")
                is_reread = stamp == one.stamp and not self._origins[one.scan].startswith(reading)
                namesake = Namesake(
                    row.get("_digest"),
                    row.get("_opening"),
                    tuple(map(int, row["shape"].split("x"))),
                    row.get("_dtype", "uint8"),
                    row["_copy"],
                    is_sound_copy=is_copy and one.scan not in damaged,
                    has_same_stamp=stamp == one.stamp and one.scan not in damaged,
                    is_same_capture=row["_source"] == self.source
                    and (is_reread or self.is_derived),
                )
            # A copy that the store has is never given up for a file that may go.
            in_place = self.in_place and not is_copy
            yield Arrival(one, namesake, in_place, self.replace, self.run.force)

    def _record(self, rows: pd.DataFrame) -> None:
        records = self.contents.records(INGEST)
        rows = self._without_clashes(rows, records.news())
        rows = self._without_removed(rows)
        # A file that has gone bad must not cost the store its good copy.
        rows = rows[~(rows["_error"].notna() & is_among(rows.index, self._stored.index))]
        for scan, notes in rows.reindex(columns=["_notes"])["_notes"].dropna().items():
            for note in notes.splitlines():
                self._remarks[note].append(scan)
        keeps, displaces = (_flags(rows, name) for name in ("_keeps", "_displaces"))
        if displaces.any():
            self._make_way(rows.index[displaces])
        origin = {
            "_input": self._origins.reindex(rows.index),
            "_source": self.source,
            "_url": pd.Series([self.inputs[scan].url for scan in rows.index], rows.index, "str"),
        }
        kept = self._stored.loc[rows.index[keeps]]
        records.amend(kept.assign(**origin) if len(kept) else kept)
        rows = rows.drop(columns=["_keeps", "_displaces", "_notes"], errors="ignore").assign(
            **origin
        )[~keeps]
        rows = rows.assign(_copy=uuid.uuid4().hex, **({"_restored": True} if self.restore else {}))
        records.append(new_rows(rows, self.contents.rows(INGEST)))
        self._recorded.append(rows.reindex(columns=["_digest"])["_digest"].dropna())

    def _make_way(self, scans: pd.Index) -> None:
        same_source = self._stored.loc[scans, "_source"] == self.source
        forget_description(self.contents, scans[same_source], but=["ppi"])
        forget_description(self.contents, scans[~same_source])
        heading = "Replaced by a different scan, with their metadata"
        self.summary.lists.setdefault(heading, []).extend(scans.tolist())

    def _without_removed(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Keep out a removed scan that comes under another name. A stored twin of it stays."""
        if self.restore or "_digest" not in rows:
            return rows
        digests = rows["_digest"].dropna()
        digests = digests[digests.isin(self._removed_contents)]
        digests = digests[digests != self._stored["_digest"].reindex(digests.index)]
        taken = digests.index.intersection(self._stored.index)
        self.summary.failed |= dict.fromkeys(taken, _WAS_REMOVED)
        discard_arrays(self.contents, rows.loc[taken])
        if len(new := digests.index.difference(taken)):
            mark_removed(self.contents, new, digests)  # so the run erases them as it ends
            self.summary.lists.setdefault(_LEFT_OUT, []).extend(new.tolist())
        return rows.drop(taken)

    def _without_clashes(self, rows: pd.DataFrame, news: pd.DataFrame) -> pd.DataFrame:
        """Leave alone what another ingest has stored since this one began."""
        if self.run.force or self.replace or "_digest" not in news or "_digest" not in rows:
            return rows
        theirs = _differing(news["_digest"], self._stored["_digest"], or_lacking=True)
        clashing = _differing(rows["_digest"], news.loc[theirs, "_digest"])
        self.summary.failed |= dict.fromkeys(clashing, CLASH)
        return rows.drop(clashing)

    def _note_overtaken(self) -> None:
        """Another ingest may have recorded a namesake in the same moment as this one."""
        if self._recorded:
            stored = self.run.contents(self.store).ingested["_digest"]
            lost = _differing(pd.concat(self._recorded), stored)
            self.summary.failed |= dict.fromkeys(lost, CLASH)

    def _restore_removed(self) -> None:
        if self.restore:
            keys = [key for scan, key in self._marks.items() if scan in self.scans]
            rows = [{"scan": key, "removed": False} for key in keys]
            self.contents.records(REMOVALS).append(as_rows(rows))

    def _note_vanished(self) -> None:
        """Name the scans that have left the source, and drop those that were never stored."""
        rows = self.contents.ingested
        gone = rows[(rows["_source"] == self.source) & ~is_among(rows.index, self.listed)]
        failed = gone["_error"].notna()
        if failed.any():
            names = gone.index[failed]
            self.contents.records(INGEST).drop(lambda r: r.index.isin(names) & r["_error"].notna())
            forget_description(self.contents, names)
            self.summary.lists["Failed before, and gone from the source"] = names.tolist()
        if not failed.all():
            heading = "Stored, but gone from the source (see `fsdist remove`)"
            self.summary.lists[heading] = gone.index[~failed].tolist()

    def _require_removals(self) -> None:
        had_some = any(REMOVALS in run.get("records", ()) for run in read_runs(self.store, last=1))
        if had_some and not self.contents.records(REMOVALS).files():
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


def _flags(rows: pd.DataFrame, name: str) -> pd.Series:
    return rows.reindex(columns=[name])[name].notna()


def _differing(ours: pd.Series, theirs: pd.Series, or_lacking: bool = False) -> pd.Index:
    """Return the scans that have a digest in `ours`, and another in `theirs`."""
    ours = ours.dropna().astype("str")
    theirs = theirs.astype("str").reindex(ours.index)
    return ours.index[(ours != theirs) & (theirs.notna() | or_lacking)]
