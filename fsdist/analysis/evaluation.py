"""How well the predictions in a store, or any scores, match its labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np
import pandas as pd
from natsort import natsorted

from fsdist.analysis.det_plot import format_of, write_det_plot
from fsdist.analysis.scores import Score, liveness_columns, score_of
from fsdist.errors import FsdistError
from fsdist.jobs.liveness.materials import select_with_live
from fsdist.liveness.comparison import paired_test
from fsdist.liveness.folds import groups_of
from fsdist.liveness.rates import (
    FIXED_BPCER,
    NO_MATERIAL,
    Curve,
    Rates,
    curve_of,
    error_rates,
    require_share,
    were_seen,
)
from fsdist.liveness.touches import touches_of
from fsdist.liveness.training.training_set import LABELS, overlap_of, sensors_of
from fsdist.locations import Location
from fsdist.names import is_among
from fsdist.store.views.table import read_table

__all__ = ["Comparison", "Evaluation", "evaluate", "evaluate_table", "liveness_columns"]

MISSING = "(missing)"

_MOST_VALUES = 2000


class Comparison(NamedTuple):
    """A paired test on the scans that two scores share. No answer counts as an error."""

    first: str
    second: str
    measure: str
    """ace, at each score's own threshold, or else eer, at that of its equal errors."""
    difference: float
    """The first's error less the second's."""
    low: float
    high: float
    p: float
    scans: int
    groups: int
    """How many subjects or fingers, or without those, touches."""


@dataclass
class Evaluation:
    """What `evaluate` found. From `scans` to `left_out`, it is about the first score."""

    scans: int
    rates: Rates
    touches: Rates | None = None
    """The rates with one decision for each touch, if touches have several frames."""
    by: dict[str, Rates] = field(default_factory=dict)
    """The rates for each value of the column that was asked for."""
    left_out: dict[str, int] = field(default_factory=dict)
    """How many scans do not count, by cause."""
    notes: list[str] = field(default_factory=list)
    scores: dict[str, Rates] = field(default_factory=dict)
    """The rates of every score, by its column."""
    scores_by: dict[str, dict[str, Rates]] = field(default_factory=dict)
    models: dict[str, list[str]] = field(default_factory=dict)
    """The models behind each score."""
    curves: dict[str, Curve] = field(default_factory=dict)
    comparisons: list[Comparison] = field(default_factory=list)


def evaluate(
    store: Location,
    *,
    where: str | None = None,
    by: str | None = None,
    score: str | Sequence[str] | None = None,
    threshold: Mapping[str, float] | None = None,
    bpcer: float = FIXED_BPCER,
    plot: Location | None = None,
) -> Evaluation:
    """Rate predictions or other scores against the labels.

    Images that a model was trained on are left out, and so are their copies. A scan that was
    declined or that failed counts as no answer.

    Parameters
    ----------
    store : path or URL
        A store whose scans have a `label`, live or spoof.
    where : str, optional
        An SQL condition that chooses the scans. One on `material` chooses among the spoofs.
    by : str, optional
        Also give the rates for each value of this column. Each material meets all live scans.
    score : str or list of str, optional
        The columns to rate and compare, in which higher is live. Put a minus sign before one in
        which lower is. By default, those of every `detect`.
    threshold : dict, optional
        For a column, the value above which it says live. By default 50 on a scale from 0 to 100,
        and 0.5 on one from 0 to 1. Any other column gets only the rates that need none.
    bpcer : float
        The BPCER at which APCER is given.
    plot : path or URL, optional
        A .pdf, .svg or .png file for the DET curves.

    Returns
    -------
    Evaluation
        Each rate is a share from 0 to 1, with its 95% interval and its number of scans.

    Examples
    --------
    >>> import pandas as pd
    >>> truth = fsdist.write_prints("files", subjects=1, frames=1, resolutions=[500])
    >>> _ = fsdist.ingest_prints("files", "store", metadata="files/truth.csv")
    >>> mine = [(row.scan, 0.2 if row.material == "latex" else 0.9) for row in truth]
    >>> _ = fsdist.annotate("store", pd.DataFrame(mine, columns=["scan", "mine"]))
    >>> fsdist.evaluate("store", score="mine", plot="det.svg").rates.ace.value
    0.25
    """
    if plot is not None:
        format_of(plot)
    table = read_table(store)
    chosen = select_with_live(table, where)
    evaluation = evaluate_table(chosen, by, score, table, thresholds=threshold, bpcer=bpcer)
    if plot is not None:
        write_det_plot(plot, evaluation.curves, evaluation.scores)
    return evaluation


def evaluate_table(
    table: pd.DataFrame,
    by: str | None = None,
    scores: str | Sequence[str] | None = None,
    whole: pd.DataFrame | None = None,
    *,
    thresholds: Mapping[str, float] | None = None,
    bpcer: float = FIXED_BPCER,
) -> Evaluation:
    """Do as `evaluate` does, on a table of results that is a part of `whole`."""
    require_share(bpcer)
    whole = table if whole is None else whole
    trials = _trials(table, whole, [scores] if isinstance(scores, str) else scores, thresholds)
    rates = {name: trial.rates(bpcer) for name, trial in trials.items()}
    parts = {name: trial.by(by, bpcer) for name, trial in trials.items()} if by else {}
    name, first = next(iter(trials.items()))
    notes = [note for trial in trials.values() for note in trial.notes(whole, rates, by)]
    return Evaluation(
        scans=len(first.scans),
        rates=rates[name],
        touches=first.touch_rates(whole, bpcer),
        by=parts.get(name, {}),
        left_out=first.left_out,
        notes=list(dict.fromkeys(notes)),
        scores=rates,
        scores_by=parts,
        models={name: trial.models for name, trial in trials.items()},
        curves={name: curve_of(trial.live, trial.values) for name, trial in trials.items()},
        comparisons=list(
            filter(None, (_compared(*two) for two in combinations(trials.values(), 2)))
        ),
    )


class _Trial(NamedTuple):
    """A score, and the scans that count for it."""

    score: Score
    scans: pd.DataFrame
    """With the score as `_score`, and in `_group` which scans are not independent trials."""
    left_out: dict[str, int]

    @property
    def live(self) -> np.ndarray:
        return (self.scans["label"] == "live").to_numpy()

    @property
    def values(self) -> np.ndarray:
        return self.scans["_score"].to_numpy(float)

    @property
    def models(self) -> list[str]:
        return sorted(self.score.beside(self.scans, "model").dropna().unique())

    def among(self, rows: pd.Series | np.ndarray) -> "_Trial":
        return self._replace(scans=self.scans[rows])

    def rates(self, bpcer: float) -> Rates:
        materials = self.scans.reindex(columns=["material"])["material"].astype("str")
        return error_rates(
            self.live,
            self.values,
            self.scans["_group"].to_numpy(),
            materials,
            seen=were_seen(materials, self.score.beside(self.scans, "model_materials")),
            threshold=self.score.threshold,
            fixed_bpcer=bpcer,
        )

    def by(self, column: str, bpcer: float) -> dict[str, Rates]:
        values = _spelt(self.scans, column)
        # Live scans have no material, and every material is held against them all.
        shared = self.live & (column == "material")
        if column == "material":
            values = values.replace(MISSING, NO_MATERIAL)
        names = natsorted(values[~shared].unique())
        return {name: self.among(shared | (values == name)).rates(bpcer) for name in names}

    def touch_rates(self, whole: pd.DataFrame, bpcer: float) -> Rates | None:
        """A touch counts only if no frame was trained on, as its decision used them all."""
        of_touch = self.score.beside(self.scans, "touch_liveness")
        if of_touch.isna().all() or not self.score.name.startswith("liveness"):
            return None
        numbers = pd.Series(touches_of(whole).numbers, whole.index)
        touch = numbers[self.scans.index]
        decided = of_touch.fillna(self.scans["_score"]).groupby(touch).transform("first")
        counts = ~touch.duplicated() & ~touch.isin(numbers[self.score.trained_on(whole)])
        touches = self._replace(scans=self.scans.assign(_score=decided)).among(counts)
        return touches.rates(bpcer) if counts.any() else None

    def notes(self, whole: pd.DataFrame, rates: Mapping[str, Rates], by: str | None) -> list[str]:
        name, notes = self.score.name, []
        if len(sensors := sensors_of(self.scans)) > 1 and by != "sensor":
            notes.append(f"These rates pool {len(sensors)} sensors. Give --by sensor.")
        elif len(self.models) > 1 and by is None:
            column = f"model{self.score.suffix}"
            notes.append(f"These rates pool {len(self.models)} models. Give --by {column}.")
        if (trained := self.score.trained_on(whole)).any():
            notes += overlap_of(whole[trained], self.scans).notes
        if self.score.threshold is None:
            notes.append(
                f"{name} has no known threshold. Give --threshold {name}=VALUE for all rates."
            )
        elif self.score.suffix is None:
            side, value = ("below", -1) if name not in whole else ("above", 1)
            notes.append(f"{name} is taken to say live {side} {value * self.score.threshold:g}.")
        if rates[name].eer.low > 0.5 and name in whole:
            notes.append(f"{name} is worse than chance. If lower means live, give --score=-{name}.")
        return notes


def _trials(
    table: pd.DataFrame,
    whole: pd.DataFrame,
    names: Sequence[str] | None,
    thresholds: Mapping[str, float] | None,
) -> dict[str, _Trial]:
    """Choose the scans for each score. Scores that are named leave out each other's training."""
    detected = liveness_columns(whole)
    if not (names or detected) or ("liveness" in (names or ()) and "liveness" not in detected):
        raise FsdistError("The store has no predictions. Run `fsdist detect`, or give --score.")
    scores = [score_of(whole, name, thresholds or {}) for name in dict.fromkeys(names or detected)]
    if unused := set(thresholds or ()) - {n for s in scores for n in (s.name, s.name[1:])}:
        raise FsdistError(f"--threshold names {min(unused)}, which is not among the scores.")
    trials = [_countable(table, whole, score, scores if names else [score]) for score in scores]
    lacking = [trial for trial in trials if trial.scans.empty]
    if lacking and (names or len(lacking) == len(trials)):
        causes = ", ".join(f"{count:,} {cause}" for cause, count in lacking[0].left_out.items())
        raise FsdistError(
            f"No scan is left to evaluate: {causes}. "
            "It takes labelled scans that were kept out of training."
        )
    return {trial.score.name: trial for trial in trials if len(trial.scans)}


def _countable(
    table: pd.DataFrame, whole: pd.DataFrame, score: Score, rivals: Sequence[Score]
) -> _Trial:
    trained = whole[np.logical_or.reduce([rival.trained_on(whole) for rival in rivals])]
    columns, copied = (part.reindex(columns=["label", "copy_group"]) for part in (table, trained))
    causes = {
        "with no label": ~columns["label"].isin(LABELS),
        "that the model was trained on": is_among(table.index, trained.index),
        "near copies of those": columns["copy_group"].isin(copied["copy_group"].dropna()),
        "that `detect` has not seen": ~score.has_seen(table),
    }
    counts = pd.Series(True, table.index)
    left_out = {}
    for cause, applies in causes.items():
        if count := int((counts & applies).sum()):
            left_out[cause] = count
        counts &= ~applies
    scans = table[counts]
    if len(scans):
        scans = scans.assign(_score=score.values, _group=_groups(scans))
    return _Trial(score, scans, left_out)


def _groups(scans: pd.DataFrame) -> np.ndarray:
    """Say which scans are not independent trials, as far as the metadata or an audit tells."""
    groups = groups_of(scans, (scans["label"] == "live").to_numpy())
    return touches_of(scans).numbers if groups.by == "name" else groups.numbers


def _compared(first: _Trial, second: _Trial) -> Comparison | None:
    pair = [
        a.among(is_among(a.scans.index, b.scans.index)) for a, b in permutations((first, second))
    ]
    live = pair[0].live
    curves = [curve_of(live, trial.values) for trial in pair]
    if not all(curve.threshold for curve in curves):
        return None
    measure, limits = "ace", [trial.score.threshold for trial in pair]
    if None in limits:
        measure, limits = "eer", [curve.equal_error_threshold for curve in curves]
    one, other = (
        np.isnan(trial.values) | ((trial.values > limit) != live)
        for trial, limit in zip(pair, limits, strict=True)
    )
    test = paired_test(live, one, other, pair[0].scans["_group"].to_numpy())
    return Comparison(first.score.name, second.score.name, measure, *test)


def _spelt(scans: pd.DataFrame, by: str) -> pd.Series:
    columns = scans.drop(columns=["_group", "_score"]).assign(scan=scans.index)
    if by not in columns:
        raise FsdistError(f"There is no column {by}. Choose from: {', '.join(columns.columns)}.")
    if columns[by].nunique() > _MOST_VALUES:
        raise FsdistError(
            f"{by} has more than {_MOST_VALUES:,} values. Narrow it down with --where."
        )
    spelt = columns[by].map(
        lambda value: f"{value:.12g}" if isinstance(value, float) else str(value)
    )
    return spelt.where(columns[by].notna(), MISSING).rename(None)
