"""From labelled scans and their features to a model's detectors and its card."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

import fsdist
from fsdist.liveness.card import Card, Features, TrainingData
from fsdist.liveness.checks import Appearance, Checks, held_to_likeness
from fsdist.liveness.classifiers.classifier import Array, Family
from fsdist.liveness.detector import Calibration, Detector, as_liveness
from fsdist.liveness.folds import Flags, Numbers, grouped_folds, groups_of
from fsdist.liveness.model import Evidence, joined
from fsdist.liveness.rates import NO_MATERIAL, Rates, error_rates
from fsdist.liveness.touches import Touches, touches_of
from fsdist.liveness.training.fitting import Fit, Variants, fit_detector
from fsdist.liveness.training.limits import Altered, fit_checks
from fsdist.liveness.training.training_set import sensors_of

_LEAST_TOUCHES = 10  # of each label, to learn from their change
_CHANGE_WEIGHTS = (0, 0.25, 0.5, 1)


class Examples(NamedTuple):
    """What is known of the training scans, with a row for each."""

    table: pd.DataFrame
    features: Array
    variants: Variants | None = None
    appearance: Appearance | None = None
    """Prints have this and `altered`, and OCT volumes neither."""
    altered: Altered | None = None


class Fitted(NamedTuple):
    card: Card
    detectors: dict[str, Detector]
    checks: Checks
    validated: Rates
    validated_touches: Rates | None
    notes: list[str]


def fit_model(
    examples: Examples,
    identity: Features,
    classifier: str,
    families: Sequence[Family] = (),
    optics: str | None = None,
    bpcer: float | None = None,
) -> Fitted:
    """Fit detectors and checks, and rate them together. With `optics` the scans are volumes."""
    table, features = examples.table, examples.features
    live = (table["label"] == "live").to_numpy()
    groups, touches = groups_of(table, live), touches_of(table)
    materials = table.reindex(columns=["material"])["material"].astype("str")
    fit = partial(fit_detector, classifier=classifier, families=families)
    frame = fit(features, live, groups.numbers, variants=examples.variants, bpcer=bpcer)
    checks, frames = Checks(), frame.held_out
    if examples.appearance and examples.altered:
        folds = grouped_folds(live, groups.numbers)
        checks, foreignness, unlikeness = fit_checks(
            examples.appearance, examples.altered, live, groups.numbers, folds, bpcer
        )
        frames = np.where(foreignness > 1, np.nan, held_to_likeness(frames, unlikeness))
    change, held_out = _fit_change(fit, features, live, groups.numbers, touches, frames)
    detectors = {"frame": frame.detector} | ({"change": change} if change else {})
    validated = error_rates(live, as_liveness(held_out.frames), groups.numbers, materials)
    of_touches = None
    if touches.moving.any():
        first = touches.first
        of_touches = error_rates(
            live[first], as_liveness(held_out.touches), groups.numbers[first], materials.iloc[first]
        )
    card = Card(
        written_by=f"fsdist {fsdist.__version__}",
        features=identity,
        classifier=classifier,
        settings={part: dict(detector.settings) for part, detector in detectors.items()},
        sensors=sensors_of(table),
        resolutions=[] if optics else sorted(table["ppi"].unique()),
        optics=optics,
        bpcer=bpcer,
        training=TrainingData(
            live=live.sum(),
            spoof=(~live).sum(),
            materials=materials[~live].fillna(NO_MATERIAL).value_counts().to_dict(),
            grouped_by=groups.by,
            groups=len(set(groups.numbers)),
        ),
        validated=validated.as_dict(),
        validated_touches=of_touches.as_dict() if of_touches else None,
    )
    notes = [groups.note] if groups.note else []
    if bpcer is not None and bpcer * live.sum() < 1:
        notes.append(
            f"{live.sum():,} live scans are too few to show a BPCER of {100 * bpcer:g}%, so the "
            "threshold is an estimate from their spread."
        )
    return Fitted(card, detectors, checks, validated, of_touches, notes)


def _fit_change(
    fit: Callable[..., Fit],
    features: Array,
    live: Flags,
    groups: Numbers,
    touches: Touches,
    frames: Array,
) -> tuple[Detector | None, Evidence]:
    """Return a detector of change if it adds to the evidence of `frames`, and their sum."""
    starts = touches.first[touches.moving]
    labels = (starts[live[starts]], starts[~live[starts]])
    if any(len(rows) < _LEAST_TOUCHES or len(set(groups[rows])) < 2 for rows in labels):
        return None, joined(frames, touches, 0)
    change = fit(touches.change(features)[touches.moving], live[starts], groups[starts])
    # The change often repeats what the frames say, so it gets the weight that served best.
    trials = {
        weight: joined(frames, touches, weight * change.held_out) for weight in _CHANGE_WEIGHTS
    }
    weight = min(trials, key=lambda weight: _log_loss(trials[weight].touches, live[touches.first]))
    threshold, slope = change.detector.calibration
    weighted = replace(change.detector, calibration=Calibration(threshold, weight * slope))
    return weighted if weight else None, trials[weight]


def _log_loss(evidence: Array, live: Flags) -> float:
    known = np.nan_to_num(evidence)
    return float(np.logaddexp(0, -known[live]).mean() + np.logaddexp(0, known[~live]).mean())
