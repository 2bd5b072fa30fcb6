"""The inputs within one range of names: which of them are new, and recording them."""

import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd

from fsdist.jobs.ingest.arrivals import CLASH, Arrival, Namesake
from fsdist.jobs.ingest.describing import Description, forget_description
from fsdist.names import is_among, spellings
from fsdist.readers.discovery.listing import Input
from fsdist.runtime.runs import Run
from fsdist.runtime.summary import Summary
from fsdist.store.arrays.scans import each_row
from fsdist.store.digests import digest_of, scan_key
from fsdist.store.records.parts import Part
from fsdist.store.records.rows import as_rows, new_rows
from fsdist.store.removal import discard_arrays, mark_removed
from fsdist.store.views.contents import INGEST, REMOVALS, Contents

_LEFT_OUT = "Left out, since they were removed (see --restore)"
_WAS_REMOVED = "its file now holds a scan that was removed (see --restore). The stored one stays."
_SAID = ["_keeps", "_displaces", "_notes"]  # by workers, for the driver alone


class Terms(NamedTuple):
    """On which an ingest takes its inputs."""

    root: str
    settings: dict[str, Any]
    """All that affects how files are read."""
    restore: bool = False
    replace: bool = False
    in_place: bool = False
    is_derived: bool = False
    """Whether fsdist makes the inputs, so that a new one replaces the old of its source."""

    @property
    def source(self) -> str:
        return digest_of(self.root)


class Portion:
    """Is planned, begun, recorded batch by batch, and ended."""

    def __init__(
        self, contents: Contents, inputs: Sequence[Input], terms: Terms, force: bool
    ) -> None:
        self.contents, self._terms, self._force, self._source = contents, terms, force, terms.source
        self._inputs = {one.scan: one for one in inputs}
        self._listed = pd.Index(list(self._inputs), dtype="str", name="scan")
        self._stored = contents.ingested[contents.ingested["_error"].isna()]
        self._removed_contents = contents.removals["_digest"].dropna()
        self._marks = self._marks_on_names()
        self._scans = self._listed if terms.restore else self._listed.drop(list(self._marks))
        self._recorded: list[pd.Series] = []
        self.remarks: dict[str, list[str]] = defaultdict(list)
        """The scans of which the readers said each thing."""

    def others(self) -> pd.DataFrame:
        return self._stored[~is_among(self._stored.index, self._listed)]

    def urls(self, scans: pd.Index | None = None) -> pd.Series:
        scans = self._scans if scans is None else scans
        return pd.Series([self._inputs[scan].url for scan in scans.tolist()], scans, dtype="str")

    def narrow(self, scans: pd.Index) -> None:
        self._scans = scans

    def plan(self, run: Run, tally: Summary) -> None:
        stamps = [self._inputs[scan].stamp for scan in self._scans.tolist()]
        reading = digest_of(self._source, self._terms.settings)
        self._origins = f"{reading}-" + pd.Series(stamps, self._scans, dtype="str")
        unchanged = self._stored["_input"] == self._origins.reindex(self._stored.index)
        if not self._terms.in_place and "_file" in self._stored:
            unchanged &= self._stored["_file"].isna()
        done = self._stored.index[unchanged].difference(self.contents.damaged)
        failed = self.contents.failed(INGEST)
        self.todo = run.choose(self._origins.to_frame(), done, tally, failed).index
        self._done = done.difference(self.todo)
        if self._marks and not self._terms.restore:
            tally.lists.setdefault(_LEFT_OUT, []).extend(self._marks)

    def new_bytes(self) -> int:
        new = () if self._terms.in_place else self.todo.difference(self._stored.index).tolist()
        return sum(self._inputs[scan].size for scan in new)

    def begin(
        self, description: Description, summary: Summary, is_whole_source: bool, awaited_from: str
    ) -> None:
        self._summary = summary
        if self._terms.restore:
            keys = [key for scan, key in self._marks.items() if scan in self._scans]
            marks = as_rows([{"scan": key, "removed": False} for key in keys])
            self.contents.records(REMOVALS).append(marks)
        if is_whole_source:
            self._note_vanished()
        # Metadata goes first so that an interrupted ingest is of use, but must not reach a
        # stored scan that may only share an input's name.
        new = self._scans.difference(self._stored.index)
        # What another source said of a file that failed, or that it never came to, is not ours.
        sources = self.contents.ingested["_source"].reindex(new)
        sources = sources.mask(sources.index.isin(self.contents.awaited), awaited_from).dropna()
        forget_description(self.contents, sources.index[sources != self._source])
        description.record(self.contents, new, renew=True)
        description.record(self.contents, self._done, renew=False)

    def end(self, description: Description) -> None:
        if self._recorded:  # another ingest may have recorded a namesake in the same moment
            ours = pd.concat(self._recorded)
            self._summary.failed |= dict.fromkeys(_differing(ours, self._now(ours.index)), CLASH)
        again = self.todo.intersection(self._stored.index).difference(list(self._summary.failed))
        description.record(self.contents, again, renew=True)

    def arrivals(self) -> Iterator[Arrival]:
        damaged, terms = set(self.contents.damaged), self._terms
        for row in each_row(self._stored.reindex(self.todo)):
            one, is_copy = self._inputs[row["scan"]], "_digest" in row and "_file" not in row
            namesake = self._namesake(row, is_copy, one.scan in damaged) if "_copy" in row else None
            # A copy that the store has is never given up for a file that may go.
            yield Arrival(one, namesake, terms.in_place and not is_copy, terms.replace, self._force)

    def record(self, rows: pd.DataFrame) -> None:
        rows = self._without_removed(self._without_clashes(rows))
        # A file that has gone bad must not cost the store its good copy.
        rows = rows[~(rows["_error"].notna() & is_among(rows.index, self._stored.index))]
        said = rows.reindex(columns=_SAID)
        for scan, notes in said["_notes"].dropna().items():
            for note in notes.splitlines():
                self.remarks[note].append(scan)
        if (displaces := said["_displaces"].notna()).any():
            self._make_way(rows.index[displaces])
        records, keeps = self.contents.records(INGEST), said["_keeps"].notna()
        origin = {"_input": self._origins, "_source": self._source, "_url": self.urls(rows.index)}
        if keeps.any():
            records.amend(self._stored.loc[rows.index[keeps]].assign(**origin))
        if not keeps.all():
            own = {"_copy": uuid.uuid4().hex} | ({"_restored": True} if self._terms.restore else {})
            rows = rows[~keeps].drop(columns=_SAID, errors="ignore").assign(**origin, **own)
            records.append(new_rows(rows, self.contents.rows(INGEST)))
            self._recorded.append(rows.reindex(columns=["_digest"])["_digest"].dropna())

    def _marks_on_names(self) -> dict[str, str]:
        """Return the key under which each input was removed, in whichever Unicode form."""
        removed = self.contents.removed_keys
        return {
            scan: key
            for scan in (self._listed.difference(self._stored.index).tolist() if removed else ())
            for name in spellings(scan)
            if (key := scan_key(name)) in removed
        }

    def _namesake(self, row: dict[str, Any], is_copy: bool, is_damaged: bool) -> Namesake:
        reading, _, stamp = row["_input"].partition("-")
        has_same_stamp = stamp == self._inputs[row["scan"]].stamp
        is_reread = has_same_stamp and not self._origins[row["scan"]].startswith(reading)
        return Namesake(
            row.get("_digest"),
            row.get("_opening"),
            tuple(map(int, row["shape"].split("x"))),
            row.get("_dtype", "uint8"),
            row["_copy"],
            is_sound_copy=is_copy and not is_damaged,
            is_damaged=is_damaged,
            has_same_stamp=has_same_stamp,
            is_same_capture=row["_source"] == self._source
            and (is_reread or self._terms.is_derived),
        )

    def _now(self, scans: pd.Index) -> pd.Series:
        """Return the digests that the catalog has at this moment."""
        rows = self.contents.records(INGEST).read(Part.around(scans))
        return rows.reindex(index=scans, columns=["_digest"])["_digest"]

    def _make_way(self, scans: pd.Index) -> None:
        same_source = self._stored.loc[scans, "_source"] == self._source
        forget_description(self.contents, scans[same_source], but=["ppi"])
        forget_description(self.contents, scans[~same_source])
        self._list("Replaced by a different scan, with their metadata", scans)

    def _without_removed(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Keep out a removed scan that comes under another name. A stored twin of it stays."""
        if self._terms.restore or "_digest" not in rows:
            return rows
        digests = rows["_digest"].dropna()
        digests = digests[digests.isin(self._removed_contents)]
        digests = digests[digests != self._stored["_digest"].reindex(digests.index)]
        taken = digests.index.intersection(self._stored.index)
        self._summary.failed |= dict.fromkeys(taken, _WAS_REMOVED)
        discard_arrays(self.contents, rows.loc[taken])
        if len(new := digests.index.difference(taken)):
            mark_removed(self.contents, new, digests)  # so the run erases them as it ends
            self._list(_LEFT_OUT, new)
        return rows.drop(taken)

    def _without_clashes(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Leave alone what another ingest has stored since this one began."""
        if self._force or self._terms.replace or "_digest" not in rows:
            return rows
        now = self._now(rows.index)
        theirs = _differing(now, self._stored["_digest"], or_lacking=True)
        clashing = _differing(rows["_digest"], now[theirs])
        self._summary.failed |= dict.fromkeys(clashing, CLASH)
        discard_arrays(self.contents, rows.loc[clashing])
        return rows.drop(clashing)

    def _note_vanished(self) -> None:
        """Name the scans that have left the source, and drop those that were never stored."""
        rows = self.contents.ingested
        gone = rows[(rows["_source"] == self._source) & ~is_among(rows.index, self._listed)]
        failed = gone["_error"].notna()
        if failed.any():
            names = gone.index[failed]
            self.contents.records(INGEST).drop(lambda r: r.index.isin(names) & r["_error"].notna())
            forget_description(self.contents, names)
            self._list("Failed before, and gone from the source", names)
        if not failed.all():
            self._list(
                "Stored, but gone from the source (see `fsdist remove`)", gone.index[~failed]
            )

    def _list(self, heading: str, scans: pd.Index) -> None:
        self._summary.lists.setdefault(heading, []).extend(scans.tolist())


def _differing(ours: pd.Series, theirs: pd.Series, or_lacking: bool = False) -> pd.Index:
    """Return the scans that have a digest in `ours`, and another in `theirs`."""
    ours = ours.dropna().astype("str")
    theirs = theirs.astype("str").reindex(ours.index)
    return ours.index[(ours != theirs) & (theirs.notna() | or_lacking)]
