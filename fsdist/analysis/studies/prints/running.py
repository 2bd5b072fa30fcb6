"""The spoof paper's experiments, rerun on a store's labelled prints."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Unpack

import pandas as pd

from fsdist.analysis.studies.prints.designs import STUDIES, column_of
from fsdist.analysis.studies.prints.trials import PROTOCOLS, Cohort
from fsdist.errors import FsdistError
from fsdist.liveness.rates import Rates
from fsdist.locations import Location
from fsdist.prints.measures import FEATURES
from fsdist.runtime.measuring import measure_scans
from fsdist.runtime.runs import Run, RunOptions
from fsdist.runtime.summary import Progress, Summary
from fsdist.store.folder import Store
from fsdist.store.selection import select
from fsdist.variables.prints import PAPER_FEATURES

RATES = ("accuracy", "ferrlive", "ferrfake")
COLUMNS = (
    *("study", "sensor", "ppi", "condition", "n"),
    *(rate + bound for rate in RATES for bound in ("", "_low", "_high")),
    *("protocol", "simulated"),
)

_MOST_THREADS = 8
_PAPER_NOTE = "The paper's random split puts prints of one finger on both sides, which flatters."


@dataclass
class PrintStudies:
    table: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=COLUMNS))
    """A row for each condition. Rates are shares from 0 to 1, with 95% intervals."""
    skipped: dict[str, str] = field(default_factory=dict)
    """Why each study, or part of one, could not run."""
    notes: list[str] = field(default_factory=list)
    summary: Summary | None = None
    """The run that computed the missing features."""


class _Trial(NamedTuple):
    study: str
    condition: str
    cohort: Cohort
    rate: Callable[[], Rates]


def study_prints(
    store: Location,
    studies: Sequence[str] | None = None,
    *,
    protocol: str = "grouped",
    where: str | None = None,
    **options: Unpack[RunOptions],
) -> PrintStudies:
    """Run the named `studies`, or all, after computing the features that they lack.

    `protocol` is "grouped", for folds that keep a subject's prints together, or "paper", for the
    paper's random halves.
    """
    _chosen(studies, protocol)
    with Run(**options) as run:
        opened = Store.open(store, "prints")
        labelled = _labelled(run.table(opened)).index
        summary = measure_scans(run, opened, FEATURES, labelled)
        table = run.table(opened).assign(_digest=run.contents(opened).catalog["_digest"])
    if run.dry_run:
        return PrintStudies(summary=summary)
    results = run_studies(select(table, where), studies, protocol=protocol, progress=run.progress)
    results.summary = summary
    return results


def run_studies(
    table: pd.DataFrame,
    studies: Sequence[str] | None = None,
    *,
    protocol: str = "grouped",
    progress: Callable[[Progress], None] | None = None,
) -> PrintStudies:
    """Do the same on a table, indexed by scan, of labels, metadata and the nine features."""
    names = _chosen(studies, protocol)
    results = PrintStudies(notes=[_PAPER_NOTE] if protocol == "paper" else [])
    table = _usable(_labelled(table), results.notes)
    parts = table.groupby(["sensor", "ppi"], dropna=False)
    cohorts = [Cohort(part, protocol) for _, part in parts]
    if protocol == "grouped":
        results.notes += dict.fromkeys(filter(None, (cohort.groups.note for cohort in cohorts)))

    def skip(what: str, cohort: Cohort, error: FsdistError) -> None:
        results.skipped[what + (f" ({_name(cohort)})" if len(cohorts) > 1 else "")] = str(error)

    trials: list[_Trial] = []
    for name in names:
        for cohort in cohorts:
            try:
                if name == "resolution":
                    column_of(table, "ppi")
                conditions = STUDIES[name](cohort)
                trials += [_Trial(name, label, cohort, rate) for label, rate in conditions.items()]
            except FsdistError as error:
                skip(name, cohort, error)

    rows = []
    for trial, outcome in zip(trials, _outcomes(trials, progress), strict=True):
        if isinstance(outcome, FsdistError):
            skip(f"{trial.study}: {trial.condition}", trial.cohort, outcome)
        else:
            rows.append(_row(trial, outcome))
    results.table = pd.DataFrame(rows, columns=COLUMNS)
    return results


def _chosen(studies: Sequence[str] | None, protocol: str) -> list[str]:
    if protocol not in PROTOCOLS:
        raise FsdistError(f"{protocol!r} is not a protocol. Choose {' or '.join(PROTOCOLS)}.")
    names = [studies] if isinstance(studies, str) else list(dict.fromkeys(studies or STUDIES))
    for name in names:
        if name not in STUDIES:
            raise FsdistError(f"{name!r} is not a study. Choose from {', '.join(STUDIES)}.")
    return names


def _labelled(table: pd.DataFrame) -> pd.DataFrame:
    labels = table.reindex(columns=["label"])["label"]
    for label in ("live", "spoof"):
        if not (labels == label).any():
            raise FsdistError(
                f"The studies need live and spoof prints, and none has {label} in the column "
                "label. Check --where, or add labels with `fsdist annotate`."
            )
    return table[labels.isin(["live", "spoof"])]


def _usable(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Leave out prints with no features, and copies, which could lie on both sides of a fold."""
    expected = pd.Index(["sensor", "ppi", "simulated", "_digest", *PAPER_FEATURES])
    table = table.reindex(columns=table.columns.union(expected, sort=False))
    measured = table[list(PAPER_FEATURES)].notna().any(axis=1)
    if not measured.any():
        raise FsdistError("No labelled print has features. See why with `fsdist status`.")
    copies = measured & table["_digest"].notna() & table["_digest"].where(measured).duplicated()
    for rows, why in ((~measured, "with no features"), (copies, "as copies of others")):
        if rows.any():
            notes.append(f"Prints left out {why}: {rows.sum():,} of {len(table):,}.")
    return table[measured & ~copies]


def _outcomes(
    trials: list[_Trial], progress: Callable[[Progress], None] | None
) -> Iterator[Rates | FsdistError]:
    def outcome(trial: _Trial) -> Rates | FsdistError:
        try:
            return trial.rate()
        except FsdistError as error:
            return error

    report = progress or (lambda _: None)
    if trials:
        report(Progress("study", 0, len(trials), 0))
    # The SVM's solver, which is nearly all the work, releases the GIL.
    with ThreadPoolExecutor(min(_MOST_THREADS, os.cpu_count() or 1)) as threads:
        for done, result in enumerate(threads.map(outcome, trials), 1):
            report(Progress("study", done, len(trials), 0))
            yield result


def _name(cohort: Cohort) -> str:
    sensor, ppi = cohort.table[["sensor", "ppi"]].iloc[0]
    return f"{ppi:g} ppi" if pd.isna(sensor) else f"{sensor}, {ppi:g} ppi"


def _row(trial: _Trial, rates: Rates) -> tuple[Any, ...]:
    table = trial.cohort.table
    sensor, ppi = table[["sensor", "ppi"]].iloc[0]
    simulated = table["simulated"].astype(str).str.lower().isin(["true", "1", "1.0", "yes"]).any()
    return (
        *(trial.study, "" if pd.isna(sensor) else sensor, ppi, trial.condition, rates.accuracy.n),
        *(bound for name in RATES for bound in getattr(rates, name)[:3]),
        *(trial.cohort.protocol, bool(simulated)),
    )
