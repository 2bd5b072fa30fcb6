"""The experiments of Silva, Marana and Paulino, rerun on a store's labelled prints."""

from collections import ChainMap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Unpack

import pandas as pd

from fsdist.analysis.studies.prints.designs import STUDIES, OnBaseline, column_of
from fsdist.analysis.studies.prints.trials import PROTOCOLS, Cohort
from fsdist.errors import FsdistError
from fsdist.jobs.liveness.materials import select_with_live
from fsdist.liveness.rates import Rates
from fsdist.liveness.training.training_set import are_repeats, pictures_of
from fsdist.locations import Location
from fsdist.prints.measures import FEATURES
from fsdist.runtime.blocks import run_in_order
from fsdist.runtime.measuring import measure_scans
from fsdist.runtime.runs import Run, RunOptions, takes_run_options
from fsdist.runtime.summary import Summary
from fsdist.runtime.tasks import task
from fsdist.store.folder import Store
from fsdist.variables.prints import PAPER_FEATURES

RATES = ("accuracy", "ferrlive", "ferrfake")
COLUMNS = (
    *("study", "sensor", "ppi", "condition", "n"),
    *(rate + bound for rate in RATES for bound in ("", "_low", "_high")),
    *("protocol", "simulated"),
)

Outcome = Rates | FsdistError

_FEW_ROWS = 5000  # in all trials together: they are done before a cluster would have started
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


@takes_run_options
def study_prints(
    store: Location,
    studies: Sequence[str] | None = None,
    *,
    protocol: str = "grouped",
    where: str | None = None,
    **options: Unpack[RunOptions],
) -> PrintStudies:
    """Rerun the experiments of Silva, Marana and Paulino, after computing the features they lack.

    Parameters
    ----------
    store : path or URL
        A store of prints that have a `label`, live or spoof.
    studies : list of str, optional
        Any of features, resolution, pressure, time, first-frame, classifiers, materials and
        touches. By default, all that the metadata allows.
    protocol : {"grouped", "paper"}
        Folds that keep a subject's prints together, or the authors' random halves.
    where : str, optional
        An SQL condition that chooses the prints. One on `material` chooses among the spoofs.
    **options

    Returns
    -------
    PrintStudies
        A table with a row for each condition, and why any study was skipped.

    Examples
    --------
    >>> _ = fsdist.write_prints("files", 2, frames=1, resolutions=[500], pressures=["normal"])
    >>> _ = fsdist.ingest_prints("files", "store", metadata="files/truth.csv")
    >>> fsdist.study_prints("store", ["classifiers"]).table["condition"].tolist()
    ['svm', 'mlp', 'knn', 'opf']
    """
    _chosen(studies, protocol)
    with Run(**options) as run:
        opened = Store.open(store, "prints")
        table = run.table(opened)
        # A condition on a feature cannot be decided before the features are there.
        asks_features = any(
            name in (where or "").casefold() for name in (*PAPER_FEATURES, "status")
        )
        wanted = _labelled(table if asks_features else select_with_live(table, where))
        summary = measure_scans(run, opened, FEATURES, wanted.index)
        if run.dry_run:
            return PrintStudies(summary=summary)
        table = run.table(opened).assign(_digest=run.contents(opened).catalog["_digest"])
        results = run_studies(
            select_with_live(table, where), studies, protocol=protocol, on=(run, opened)
        )
    results.summary = summary
    return results


def run_studies(
    table: pd.DataFrame,
    studies: Sequence[str] | None = None,
    *,
    protocol: str = "grouped",
    on: tuple[Run, Store] | None = None,
) -> PrintStudies:
    """Do the same on a table, indexed by scan, of labels, metadata and the nine features.

    The trials run in this process, unless `on` gives a run and its store.
    """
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
    for trial, outcome in zip(trials, _outcomes(trials, on), strict=True):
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
    usable, copies = table[measured], pd.Series(False, table.index)
    copies[measured] = are_repeats(
        usable, usable["_digest"], pictures_of(usable, usable["_digest"])
    )
    for rows, why in ((~measured, "with no features"), (copies, "as copies of others")):
        if rows.any():
            notes.append(f"Prints left out {why}: {rows.sum():,} of {len(table):,}.")
    return table[measured & ~copies]


def _outcomes(trials: list[_Trial], on: tuple[Run, Store] | None) -> list[Outcome]:
    """Give each trial a task of its own, but one task to those that share a cohort's baseline."""
    shares: dict[object, dict[int, Callable[[], Rates]]] = {}
    for number, trial in enumerate(trials):
        key = trial.cohort if isinstance(trial.rate, OnBaseline) else number
        shares.setdefault(key, {})[number] = trial.rate
    if on is None:
        results: Iterable[dict[int, Outcome]] = (_rated(None, part) for part in shares.values())
    else:
        run, store = on
        tasks = ((task(store, _rated, part)(), len(part)) for part in shares.values())
        work = sum(len(trials[min(part)].cohort.table) for part in shares.values())
        results = run_in_order(run, "study", tasks, len(trials), is_small=work < _FEW_ROWS)
    outcomes = ChainMap(*results)
    return [outcomes[number] for number in range(len(trials))]


def _rated(store: Store | None, trials: dict[int, Callable[[], Rates]]) -> dict[int, Outcome]:
    outcomes: dict[int, Outcome] = {}
    for number, rate in trials.items():
        try:
            outcomes[number] = rate()
        except FsdistError as error:
            outcomes[number] = error
    return outcomes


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
