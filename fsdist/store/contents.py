"""What a store holds now: its scans, and which of their results are current."""

from functools import cached_property

import pandas as pd

from fsdist.store.digests import scan_key
from fsdist.store.folder import Store
from fsdist.store.metadata import known_columns, laid_over
from fsdist.store.records import Records, recorded_steps, values_of
from fsdist.store.scanners import stored_optics

INGEST, METADATA, NAMING, REMOVALS = "ingest", "metadata", "naming", "removals"
SCREEN, VERIFY = "screen", "verify"
VARIANTS = "-variants"  # ends the name of a step that only some training prints get

NO_RESOLUTION = (
    "the resolution is not known. Ingest again with --ppi, or with a ppi column in --metadata."
)


class Contents:
    """A view of a store's records, each read when it is first needed."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._records: dict[str, Records] = {}
        self._rows: dict[str, pd.DataFrame] = {}

    def refreshed(self) -> "Contents":
        """Return a view of the store as it is now, which reads only the new files."""
        fresh = Contents(self.store)
        fresh._records = self._records
        return fresh

    def records(self, step: str) -> Records:
        return self._records.setdefault(step, Records(self.store, step))

    def rows(self, step: str) -> pd.DataFrame:
        """Return the newest row of `step` for each scan, current or not."""
        if step not in self._rows:
            records = self.records(step)
            self._rows[step] = records.read() if step in self._recorded else records.none()
        return self._rows[step]

    @cached_property
    def _recorded(self) -> list[str]:
        return recorded_steps(self.store)

    @property
    def steps(self) -> list[str]:
        """The steps that have recorded something about the stored scans."""
        others = (INGEST, METADATA, NAMING, REMOVALS)
        return [step for step in self._recorded if step not in others]

    @cached_property
    def removed_keys(self) -> set[str]:
        rows = self.rows(REMOVALS)
        return set(rows.index[rows["removed"].astype(bool)]) if len(rows) else set()

    def without_removed(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows.loc[[scan_key(scan) not in self.removed_keys for scan in rows.index.tolist()]]

    @cached_property
    def ingested(self) -> pd.DataFrame:
        """One row for every input, in the order of their names."""
        rows = self.rows(INGEST)
        if self.removed_keys:
            rows = self.without_removed(rows)
        missing = [name for name in ("shape", "_digest", "_source") if name not in rows]
        return rows.assign(**dict.fromkeys(missing, pd.Series(dtype="str"))).sort_index()

    def described(self, scans: pd.Index) -> pd.DataFrame:
        given, named = values_of(self.rows(METADATA)), values_of(self.rows(NAMING))
        return laid_over(given, known_columns(named), scans)

    @cached_property
    def awaited(self) -> pd.Index:
        """The inputs that an ingest has described but has not come to."""
        described = self.rows(METADATA).index.union(self.rows(NAMING).index)
        return described.difference(self.rows(INGEST).index)

    @cached_property
    def metadata(self) -> pd.DataFrame:
        """The users' columns for every input. A print's header gives `ppi` if nothing else does."""
        columns = self.described(self.ingested.index)
        if self.store.kind == "prints":
            header = self.ingested.get("_header_ppi", float("nan"))
            given = pd.Series(columns.get("ppi"), index=columns.index, dtype=float)
            columns["ppi"] = given.fillna(header).astype(float)
        return columns

    @cached_property
    def optics(self) -> str:
        """Names the physical facts of the store's scanner."""
        return stored_optics(self.store)

    @cached_property
    def catalog(self) -> pd.DataFrame:
        """`ingested`, where `_input` names all that a result depends on: pixels and scale."""
        rows = self.ingested
        if self.store.kind == "oct":
            return rows.assign(_input=rows["_digest"] + f"@{self.optics}")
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

    def current(self, step: str, settings: str | None = None) -> pd.DataFrame:
        """Return the rows of `step` that still hold, failures included.

        A row holds while its input is unchanged and it was made with `settings`, by default
        those of the step's last run. A report of damage holds until the scan is stored anew.
        """
        rows = self.rows(step)
        if rows.empty:
            return rows
        settings = settings or rows["_settings"].iloc[rows["_time"].argmax()]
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
        """The scans whose stored copy some step found damaged."""
        scans = self.ingested.index[:0]
        for step in self.steps:
            reports = self.rows(step)["_damaged"].dropna()
            scans = scans.union(
                reports.index[reports == self.ingested["_copy"].reindex(reports.index)]
            )
        return scans
