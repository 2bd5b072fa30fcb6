"""The experiments of Silva, Marana and Paulino, and two more. Each names its conditions."""

from collections.abc import Callable
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from fsdist.analysis.studies.prints.trials import Cohort
from fsdist.errors import FsdistError
from fsdist.liveness.classifiers import PAPER_CLASSIFIERS
from fsdist.liveness.folds import Flags
from fsdist.liveness.rates import Rates
from fsdist.liveness.touches import touch_features
from fsdist.variables.prints import FEATURE_GROUPS, PAPER_FEATURES

Conditions = dict[str, Callable[[], Rates]]

_PERIODS_ON_SENSOR = 3
_MOST_LEVELS = 16


class OnBaseline(partial[Rates]):
    """A condition that only rates its cohort's baseline. These share a task, and so its fit."""


def _features(cohort: Cohort) -> Conditions:
    """Their table 2, and each group alone and in pairs."""
    choices = {
        " + ".join(groups): [name for group in groups for name in FEATURE_GROUPS[group]]
        for count in (1, 2)
        for groups in combinations(FEATURE_GROUPS, count)
    }
    choices["all but pore count"] = [name for name in PAPER_FEATURES if name != "pore_count"]
    trials = {label: partial(cohort.trial, names=names) for label, names in choices.items()}
    return {**trials, "all nine": _on_baseline(cohort)}


def _resolution(cohort: Cohort) -> Conditions:
    """Section 4.1. Each cohort has one resolution, so it gives one condition."""
    return {f"{cohort.table['ppi'].iloc[0]:g} ppi": _on_baseline(cohort)}


def _pressure(cohort: Cohort) -> Conditions:
    """Section 4.2."""
    levels = _levels(column_of(cohort.table, "pressure"))
    return {level: partial(cohort.trial, rows) for level, rows in levels.items()}


def _time(cohort: Cohort) -> Conditions:
    """Section 4.4. Ten frames fall into their 0 to 3, 4 to 6 and 7 to 9."""
    frames = pd.to_numeric(column_of(cohort.table, "frame"), errors="coerce").to_numpy(float)
    numbers = np.unique(frames[np.isfinite(frames)])
    if len(numbers) < 2:
        raise FsdistError("it needs numbers in the column frame.")
    conditions: Conditions = {}
    for period in np.array_split(numbers, min(_PERIODS_ON_SENSOR, len(numbers))):
        first, last = period[[0, -1]]
        label = f"frame {first:g}" if first == last else f"frames {first:g} to {last:g}"
        conditions[label] = partial(cohort.trial, np.isin(frames, period))
    return conditions


def _first_frame(cohort: Cohort) -> Conditions:
    """The advice that ends section 4.4."""
    filmed = _in_touches(cohort)
    later = filmed.copy()
    later[cohort.touches.first] = False
    everything = _on_baseline(cohort) if filmed.all() else partial(cohort.trial, filmed)
    return {
        "all frames": everything,
        "without the first": partial(cohort.trial, later),
        "only the first": partial(cohort.trial, filmed & ~later),
    }


def _classifiers(cohort: Cohort) -> Conditions:
    """Section 2.2, which reports only the best of them."""
    trials = {name: partial(cohort.trial, classifier=name) for name in PAPER_CLASSIFIERS}
    return {**trials, "svm": _on_baseline(cohort)}


def _materials(cohort: Cohort) -> Conditions:
    """Live prints and one material's spoofs, with and without that material in training."""
    materials = column_of(cohort.table[~cohort.live], "material")
    materials = materials.reindex(cohort.table.index)
    # A spoof of no known material may be of the one left out.
    unknown = ~cohort.live & materials.isna().to_numpy()

    def left_out(spoofs: Flags) -> Rates:
        rows = cohort.live | spoofs
        return cohort.rates(cohort.held_out_without(spoofs | unknown)[rows], rows)

    conditions: Conditions = {}
    for material, spoofs in _levels(materials).items():
        conditions[f"{material} seen"] = _on_baseline(cohort, cohort.live | spoofs)
        conditions[f"{material} left out"] = partial(left_out, spoofs)
    return conditions


def _touches(cohort: Cohort) -> Conditions:
    """Their future work: one decision for a touch, from the change between its frames."""
    filmed, touches, features = _in_touches(cohort), cohort.touches, cohort.features()
    rows = touches.first[touches.moving]

    def by_vote() -> Rates:
        return cohort.rates(touches.mean(cohort.baseline)[touches.moving], rows)

    def by_features(of_touches: np.ndarray) -> Rates:
        return cohort.rates(cohort.held_out(of_touches[touches.moving], rows), rows)

    return {
        "single frames": _on_baseline(cohort, filmed),
        "touch: mean liveness": OnBaseline(by_vote),
        "touch: change alone": partial(by_features, touches.change(features)),
        "touch: mean and change": partial(by_features, touch_features(features, touches)),
    }


STUDIES: dict[str, Callable[[Cohort], Conditions]] = {
    "features": _features,
    "resolution": _resolution,
    "pressure": _pressure,
    "time": _time,
    "first-frame": _first_frame,
    "classifiers": _classifiers,
    "materials": _materials,
    "touches": _touches,
}


def column_of(table: pd.DataFrame, name: str) -> pd.Series:
    """Return the column that a study compares by, or say that the metadata lacks it."""
    values = table[name].nunique() if name in table else 0
    if values == 0:
        raise FsdistError(f"it lacks the column {name}. Add that with `fsdist annotate`.")
    if values == 1:
        raise FsdistError(f"it needs two or more values in the column {name}, and there is one.")
    return table[name]


def _levels(column: pd.Series) -> dict[str, Flags]:
    if column.nunique() > _MOST_LEVELS:
        raise FsdistError(
            f"the column {column.name} has {column.nunique():,} values, and the limit is "
            f"{_MOST_LEVELS}. Group them into a few classes."
        )
    return {str(level): (column == level).to_numpy(bool) for level in column.dropna().unique()}


def _in_touches(cohort: Cohort) -> Flags:
    """Which prints are one of several frames of a touch."""
    if not cohort.touches.moving.any():
        column_of(cohort.table, "frame")
        raise FsdistError(
            "no touch has several frames. It needs the column touch, or subject and finger."
        )
    return cohort.touches.moving[cohort.touches.numbers]


def _on_baseline(cohort: Cohort, rows: Flags | slice = slice(None)) -> OnBaseline:
    return OnBaseline(lambda: cohort.rates(cohort.baseline[rows], rows))
