"""From labelled scans and their features to a model's detectors and its card."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

import fsdist
from fsdist.liveness.card import Card, Features, TrainingData
from fsdist.liveness.classifiers.classifier import Array, Family
from fsdist.liveness.detector import Calibration, Detector, as_liveness
from fsdist.liveness.fitting import Variants, fit_detector
from fsdist.liveness.folds import Flags, Numbers, groups_of
from fsdist.liveness.model import Evidence, joined
from fsdist.liveness.rates import UNKNOWN_MATERIAL, Rates, error_rates
from fsdist.liveness.touches import Touches, touches_of
from fsdist.liveness.training_set import sensors_of

_LEAST_TOUCHES = 10  # of each label, to learn from their change
_CHANGE_WEIGHTS = (0, 0.25, 0.5, 1)


class Fitted(NamedTuple):
    card: Card
    detectors: dict[str, Detector]
    validated: Rates
    validated_touches: Rates | None
    notes: list[str]


def fit_model(
    table: pd.DataFrame,
    features: Array,
    identity: Features,
    classifier: str,
    families: Sequence[Family] = (),
    variants: Variants | None = None,
    optics: str | None = None,
) -> Fitted:
    """Fit to a row of `features` for each scan of `table`. With `optics` they are OCT volumes."""
    live = (table["label"] == "live").to_numpy()
    groups, touches = groups_of(table, live), touches_of(table)
    materials = table.reindex(columns=["material"])["material"].astype("str")
    detectors, held_out = fit_detectors(
        features, live, groups.numbers, touches, classifier, families, variants
    )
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
        training=TrainingData(
            live=live.sum(),
            spoof=(~live).sum(),
            materials=materials[~live].fillna(UNKNOWN_MATERIAL).value_counts().to_dict(),
            grouped_by=groups.by,
            groups=len(set(groups.numbers)),
        ),
        validated=validated.as_dict(),
        validated_touches=of_touches.as_dict() if of_touches else None,
    )
    return Fitted(card, detectors, validated, of_touches, [groups.note] if groups.note else [])


def fit_detectors(
    features: Array,
    live: Flags,
    groups: Numbers,
    touches: Touches,
    classifier: str,
    families: Sequence[Family] = (),
    variants: Variants | None = None,
) -> tuple[dict[str, Detector], Evidence]:
    """Return a model's detectors, and the evidence that they found in held-out folds."""
    frame = fit_detector(features, live, groups, classifier, families=families, variants=variants)
    starts = touches.first[touches.moving]
    labels = (starts[live[starts]], starts[~live[starts]])
    if any(len(rows) < _LEAST_TOUCHES or len(set(groups[rows])) < 2 for rows in labels):
        return {"frame": frame.detector}, joined(frame.held_out, touches, 0)
    changes = touches.change(features)[touches.moving]
    change = fit_detector(changes, live[starts], groups[starts], classifier, families=families)
    # The change often repeats what the frames say, so it gets the weight that served best.
    trials = {
        weight: joined(frame.held_out, touches, weight * change.held_out)
        for weight in _CHANGE_WEIGHTS
    }
    weight = min(trials, key=lambda weight: _log_loss(trials[weight].touches, live[touches.first]))
    detectors = {"frame": frame.detector}
    if weight:
        threshold, slope = change.detector.calibration
        detectors["change"] = replace(
            change.detector, calibration=Calibration(threshold, weight * slope)
        )
    return detectors, trials[weight]


def _log_loss(evidence: Array, live: Flags) -> float:
    return float(np.logaddexp(0, -evidence[live]).mean() + np.logaddexp(0, evidence[~live]).mean())
