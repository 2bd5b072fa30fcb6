"""What a store holds now: its scans, and which of their results are current."""

import json
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from fsdist.store.digests import scan_key
from fsdist.store.documents import Document
from fsdist.store.folder import Store
from fsdist.store.records.cells import Cells, known_columns, laid_over, times_of
from fsdist.store.records.parts import WHOLE, Part, parts_for
from fsdist.store.records.rows import Records, recorded_steps, values_of
from fsdist.store.records.steps import Step, described_steps
from fsdist.store.scanners import DEFAULT_OPTICS, ProfileLost, scanner_document, scanner_in
from fsdist.variables import DERIVED, VARIABLES, always_present, attributes
from fsdist.variables.variable import Variable

if TYPE_CHECKING:
    from fsdist.profile.scanner import Scanner

INGEST, METADATA, NAMING, REMOVALS, VERIFY = "ingest", "metadata", "naming", "removals", "verify"
SCREEN = "screen"

NO_RESOLUTION = (
    "the resolution is not known. Ingest again with --ppi, or with a ppi column in --metadata."
)
_UNREAD = "unread-"  # begins what stands for the digest of a source that nothing has read yet


class Contents:
    """A view of a store's records, or of a part of them, each read when it is first needed."""

    def __init__(self, store: Store, part: Part = WHOLE) -> None:
        self.store, self.part = store, part
        self._records: dict[str, Records] = {}
        self._rows: dict[str, pd.DataFrame] = {}

    def refreshed(self) -> "Contents":
        """Return a view of the store as it is now, which opens only the new files."""
        fresh = Contents(self.store, self.part)
        fresh._records = self._records
        return fresh

    def parts(self, more: Iterable[tuple[str, int]] = ()) -> Iterator["Contents"]:
        """Yield views that cover the store, in the order of names. A small store is one.

        `more` are samples of names that it does not hold yet.
        """
        stored = self.records(INGEST).samples() if INGEST in self.recorded else []
        for part in parts_for([*stored, *more]):
            if part == WHOLE:
                yield self
                return
            view = self.refreshed()
            view.part = part
            shared = ["recorded", "descriptions", "removals", "removed_keys"]
            shared += ["profile"] * (self.store.kind == "oct")
            vars(view).update({name: getattr(self, name) for name in shared})
            yield view
            pa.default_memory_pool().release_unused()  # or each thread's share would grow

    @property
    def writes(self) -> int:
        """How many files of records were written through this view and those that it refreshes."""
        return sum(records.writes for records in self._records.values())

    def merge_written(self) -> None:
        for records in self._records.values():
            if records.is_unmerged:
                records.merge()

    def records(self, step: str) -> Records:
        kind = Cells if step == METADATA else Records
        return self._records.setdefault(step, kind(self.store, step))

    @property
    def cells(self) -> Cells:
        records = self.records(METADATA)
        assert isinstance(records, Cells)
        return records

    def rows(self, step: str) -> pd.DataFrame:
        """Return the newest row of `step` for each scan, current or not."""
        if step not in self._rows:
            records, part = self.records(step), WHOLE if step == REMOVALS else self.part
            self._rows[step] = records.read(part) if step in self.recorded else records.none()
        return self._rows[step]

    @cached_property
    def recorded(self) -> list[str]:
        return recorded_steps(self.store)

    @property
    def steps(self) -> list[str]:
        """The steps that have recorded something about the stored scans."""
        return [step for step in self.recorded if step not in (INGEST, METADATA, NAMING, REMOVALS)]

    @cached_property
    def descriptions(self) -> dict[str, Step]:
        return described_steps(self.store) if self.steps else {}

    def step(self, name: str) -> Step:
        return self.descriptions.get(name, Step())

    @cached_property
    def removals(self) -> pd.DataFrame:
        """A row for each removed scan, by its key, with its `_digest` if it had been stored."""
        rows = self.rows(REMOVALS)
        rows = rows[rows["removed"].astype(bool)] if len(rows) else rows
        return rows.reindex(columns=["_digest"])

    @cached_property
    def removed_keys(self) -> set[str]:
        return set(self.removals.index)

    def is_removed(self, scans: pd.Index | pd.Series) -> NDArray[np.bool_]:
        keys = self.removed_keys
        if not keys:
            return np.zeros(len(scans), bool)
        return np.array([isinstance(s, str) and scan_key(s) in keys for s in scans.tolist()], bool)

    @cached_property
    def ingested(self) -> pd.DataFrame:
        """One row for every input, in the order of their names."""
        rows = self.rows(INGEST)
        if self.removed_keys:
            rows = rows[~self.is_removed(rows.index)]
        text = ("shape", "_digest", "_source", "_url")
        blank = {name: pd.Series(dtype="str") for name in text if rows.dtypes.get(name) != "str"}
        return rows.assign(**blank).sort_index()

    def described(self, scans: pd.Index) -> pd.DataFrame:
        given, named = values_of(self.rows(METADATA)), values_of(self.rows(NAMING))
        return laid_over(given, known_columns(named), scans)

    def stated_at(self, column: str) -> pd.Series:
        """When each scan's cell of a metadata column was last stated, in ns since 1970."""
        return times_of(self.rows(METADATA), column)

    @cached_property
    def awaited(self) -> pd.Index:
        """The inputs that an ingest has described but has not come to."""
        described = self.rows(METADATA).index.union(self.rows(NAMING).index)
        described = described.difference(self.rows(INGEST).index)
        return described[~self.is_removed(described)]

    @cached_property
    def metadata(self) -> pd.DataFrame:
        """The users' columns for every input. A print's header gives `ppi` if nothing else does."""
        columns = self.described(self.ingested.index)
        if self.store.kind == "oct":
            return columns
        header = self.ingested.get("_header_ppi", float("nan"))
        given = pd.Series(columns.get("ppi"), index=columns.index, dtype=float)
        ppi = given.fillna(header).astype(float)
        return pd.DataFrame(dict(columns.items()) | {"ppi": ppi})

    @cached_property
    def profile(self) -> Document:
        """The store's scanner profile as plain values, with the digests of its parts."""
        if document := scanner_document(self.store):
            return document
        for step in self.steps:
            if not (self.records(step).newest().get("_input") or DEFAULT_OPTICS).endswith(
                DEFAULT_OPTICS
            ):
                raise ProfileLost(self.store)
        return {"optics": DEFAULT_OPTICS}

    @cached_property
    def scanner(self) -> "Scanner | None":
        """The profile, or None if the store was never given one."""
        has_one = self.store.kind == "oct" and "profile" in self.profile
        return scanner_in(self.store, self.profile) if has_one else None

    @cached_property
    def catalog(self) -> pd.DataFrame:
        """`ingested`, where `_input` names all that a result depends on: pixels and scale."""
        rows = self.ingested
        if self.store.kind == "oct":
            content = rows["_digest"].fillna(_UNREAD + rows["_input"])
            return rows.assign(_input=content + f"@{self.profile['optics']}")
        ppi = self.metadata["ppi"]
        spelt = ppi.map({value: f"@{value:g}" for value in ppi.unique()}).astype("str")
        return rows.assign(
            _input=rows["_digest"] + spelt,
            _ppi=ppi,
            _error=rows["_error"].mask(rows["_error"].isna() & ppi.isna(), NO_RESOLUTION),
        )

    @property
    def usable(self) -> pd.DataFrame:
        """The rows of the catalog that a job can work on."""
        return self.catalog[self.catalog["_error"].isna()]

    @property
    def readable(self) -> pd.DataFrame:
        """The rows of the catalog whose scans can be read, whether or not their scale is known."""
        return self.catalog[self.ingested["_error"].isna()]

    def current(self, step: str, settings: str | None = None) -> pd.DataFrame:
        """Return the rows of `step` that still hold, failures included.

        A row holds while its input is unchanged and it was made with `settings`, by default
        those of the step's last run. A report of damage holds until the scan is stored anew.
        """
        rows = self.rows(step)
        if rows.empty:
            return rows
        settings = settings or self.records(step).newest().get("_settings")
        catalog = self.catalog[["_input", "_copy"]].reindex(rows.index)
        same = (rows["_settings"] == settings) & (rows["_input"] == catalog["_input"])
        return rows[same.where(rows["_damaged"].isna(), rows["_damaged"] == catalog["_copy"])]

    def finished(self, step: str, settings: str | None = None) -> pd.DataFrame:
        """Return the current rows of `step` that did not fail."""
        rows = self.current(step, settings)
        return rows[rows["_error"].isna()]

    def failed(self, step: str) -> pd.Index:
        """Return the scans whose last try of `step` failed, whatever has changed since."""
        return self.rows(step)["_error"].dropna().index

    @cached_property
    def damaged(self) -> pd.Index:
        """The scans whose stored copy some step found damaged, or whose source has changed."""
        scans = self.ingested.index[:0]
        for step in self.steps:
            reports = self.rows(step)["_damaged"].dropna()
            scans = scans.union(
                reports.index[reports == self.ingested["_copy"].reindex(reports.index)]
            )
        return scans

    def variables_of(self, step: str) -> dict[str, Variable]:
        """Return the columns and maps that `step` has given and that are there to be shown."""
        rows, described = self.current(step), self.step(step)
        columns = values_of(rows)
        names = [name for name in columns if name in described.variables or not described.own]
        for places in rows.reindex(columns=["_arrays"])["_arrays"].dropna().iloc[-1:]:
            maps = list(json.loads(places))
            names += maps + [name for name, (source, _) in DERIVED.items() if source in maps]
        known = described.variables if described.own else VARIABLES | dict(described.variables)
        found = {name: known.get(name, Variable(name)) for name in names}
        maps_of_some = {n: v for n, v in described.variables.items() if v.kind == "map"}
        return {n: v for n, v in found.items() if n in known or n in columns} | maps_of_some

    @cached_property
    def variables(self) -> dict[str, Variable]:
        """Every column and map that is a result, and no part of the users' metadata."""
        found = {name: VARIABLES[name] for name in always_present(self.store.kind)}
        for step in self.steps:
            found |= self.variables_of(step)
        order = {name: place for place, name in enumerate(VARIABLES)}
        return dict(sorted(found.items(), key=lambda item: order.get(item[0], len(order))))

    def attributes(self, name: str) -> dict[str, str]:
        """Describe a column of the table, or a map, for xarray."""
        if variable := self.variables.get(name):
            return variable.attributes
        return attributes(name, is_result=False)
