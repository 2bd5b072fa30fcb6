"""Tuning a classifier on grouped folds, and setting its threshold on what they held out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from fsdist.liveness.calibration import calibrate
from fsdist.liveness.classifiers import CLASSIFIERS
from fsdist.liveness.classifiers.classifier import Array, Family, Weights
from fsdist.liveness.detector import Detector, Scaling, scores_of
from fsdist.liveness.folds import Flags, Numbers, grouped_folds


class Variants(NamedTuple):
    """Features of altered copies of prints. They are trained on, and never scored."""

    features: Array
    rows: Numbers
    """The row that each is a copy of."""


class Fit(NamedTuple):
    detector: Detector
    held_out: Array
    """Each row's evidence, from weights, settings and a threshold chosen on the other folds."""


def fit_detector(
    features: Array,
    live: Flags,
    groups: Numbers,
    classifier: str = "svm",
    *,
    families: Sequence[Family] = (),
    variants: Variants | None = None,
) -> Fit:
    """Fit `classifier` to rows of `features`, in which NaN is a missing value.

    Features are standardised, unless they come in `families`, which are for `linear` alone.
    """
    folds = grouped_folds(live, groups)
    choices = CLASSIFIERS[classifier].settings
    trust = CLASSIFIERS[classifier].threshold_trust
    extra = {"families": families} if families else {}
    variants = variants or Variants(features[:0], folds[:0])
    scores = np.empty((len(choices), len(live)))

    def fit_to(rows: Flags, chosen: Sequence[int]) -> tuple[Scaling, list[Weights]]:
        scaling = _scaling(features[rows], families)
        examples, labels = _examples(features, live, rows, variants, classifier)
        examples = scaling(examples)
        return scaling, [
            CLASSIFIERS[classifier].fit(examples, labels, **choices[i], **extra) for i in chosen
        ]

    for fold in np.unique(folds):
        scaling, fitted = fit_to(folds != fold, range(len(choices)))
        unseen = scaling(features[folds == fold])
        scores[:, folds == fold] = [scores_of(classifier, weights, unseen) for weights in fitted]

    held_out = np.empty(len(live))
    for fold in np.unique(folds):
        others = folds != fold
        best = _best(scores[:, others], live[others])
        held_out[~others] = calibrate(scores[best, others], live[others], trust)(
            scores[best, ~others]
        )

    best = _best(scores, live)
    scaling, (weights,) = fit_to(np.ones_like(live), [best])
    calibration = calibrate(scores[best], live, trust)
    return Fit(Detector(classifier, choices[best], scaling, weights, calibration), held_out)


def _best(scores: Array, live: Flags) -> int:
    """Pick the row of scores with the fewest errors, counting both labels alike."""
    errors = (scores[:, live] <= 0).mean(axis=1) + (scores[:, ~live] > 0).mean(axis=1)
    return int(errors.argmin())


def _scaling(features: Array, families: Sequence[Family]) -> Scaling:
    """In a family, only even out the deviations halfway: rare patterns are mostly noise."""
    if not families:
        columns = pd.DataFrame(features)
        deviations = columns.std(ddof=0)
        scale = deviations.where(deviations > 1e-9 * columns.abs().mean(), 1)
        return Scaling(columns.mean().fillna(0).to_numpy(), scale.to_numpy())
    ends = np.cumsum([family.length for family in families])
    parts = np.split(features.std(axis=0), ends[:-1])
    scale = np.sqrt(np.concatenate([part + 0.1 * part.mean() + 1e-9 for part in parts]))
    return Scaling(features.mean(axis=0), scale)


def _examples(
    features: Array, live: Flags, rows: Flags, variants: Variants, classifier: str
) -> tuple[Array, Flags]:
    """Return `rows`, and as many of their variants as the classifier has room for."""
    room = CLASSIFIERS[classifier].most_rows
    own = _thinned(np.flatnonzero(rows), live[rows], room)
    altered = np.flatnonzero(rows[variants.rows])
    altered = _thinned(altered, live[variants.rows[altered]], room - len(own))
    labels = np.concatenate([live[own], live[variants.rows[altered]]])
    return np.concatenate([features[own], variants.features[altered]]), labels


def _thinned(rows: Numbers, live: Flags, most: int) -> Numbers:
    """Drop rows at random, first from the commoner label."""
    if len(rows) <= most:
        return rows
    order = np.random.default_rng(0).permutation(len(rows))
    turns = np.where(live[order], live[order].cumsum(), (~live[order]).cumsum())
    return np.sort(rows[order[np.argsort(turns, kind="stable")[:most]]])
