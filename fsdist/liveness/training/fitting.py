"""Tuning a classifier on grouped folds, and setting its threshold on what they held out."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from fsdist.liveness.classifiers import CLASSIFIERS, linear
from fsdist.liveness.classifiers.classifier import Array, Family, Weights
from fsdist.liveness.detector import Calibration, Detector, Scaling, scores_of
from fsdist.liveness.folds import Flags, Numbers, grouped_folds
from fsdist.liveness.training.calibration import calibrate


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
    bpcer: float | None = None,
) -> Fit:
    """Fit `classifier` to rows of `features`, in which NaN is a missing value.

    Features are standardised, unless they come in `families`, which like `variants` are for
    `linear` alone. With `bpcer`, the threshold refuses that share of held-out live scans.
    """
    folds = grouped_folds(live, groups)
    if families:
        trials = _by_families(features, live, folds, families, variants)
    else:
        trials = _by_settings(features, live, folds, classifier)

    def calibrated(rows: Flags) -> tuple[Array, Array, Calibration]:
        mix = trials.mix(trials.scores[:, rows], live[rows])
        scores, trust = mix @ trials.scores, CLASSIFIERS[classifier].threshold_trust
        return mix, scores, calibrate(scores[rows], live[rows], trust, bpcer)

    held_out = np.empty(len(live))
    for fold in np.unique(folds):
        _, scores, calibration = calibrated(folds != fold)
        held_out[folds == fold] = calibration(scores[folds == fold])
    mix, _, calibration = calibrated(np.ones_like(live))
    return Fit(Detector(classifier, *trials.final(mix), calibration), held_out)


class _Trials(NamedTuple):
    """Several fits whose scores are mixed, or one of which is chosen."""

    scores: Array
    """A row for each fit, with every scan's score from the other folds."""
    mix: Callable[[Array, Flags], Array]
    """From some columns of `scores`, and their labels, to a weight for each fit."""
    final: Callable[[Array], tuple[Mapping[str, float], Scaling, Weights]]
    """From those weights to the fit on all scans."""


def _by_settings(features: Array, live: Flags, folds: Numbers, classifier: str) -> _Trials:
    """Try each choice of the classifier's settings."""
    kind = CLASSIFIERS[classifier]

    def fit_to(
        rows: Flags, choices: Sequence[Mapping[str, float]]
    ) -> tuple[Scaling, list[Weights]]:
        scaling = _standardising(features[rows])
        kept = _thinned(np.flatnonzero(rows), live[rows], kind.most_rows)
        examples = scaling(features[kept])
        return scaling, [kind.fit(examples, live[kept], **choice) for choice in choices]

    def final(mix: Array) -> tuple[Mapping[str, float], Scaling, Weights]:
        choice = kind.settings[int(mix.argmax())]
        scaling, (weights,) = fit_to(np.ones_like(live), [choice])
        return choice, scaling, weights

    scores = np.empty((len(kind.settings), len(live)))
    for fold in np.unique(folds):
        scaling, fitted = fit_to(folds != fold, kind.settings)
        unseen = scaling(features[folds == fold])
        scores[:, folds == fold] = [scores_of(classifier, weights, unseen) for weights in fitted]
    return _Trials(scores, _best, final)


def _by_families(
    features: Array,
    live: Flags,
    folds: Numbers,
    families: Sequence[Family],
    variants: Variants | None,
) -> _Trials:
    """Fit each family alone, and add their scores. Fitted together, one would lean on the other."""
    (settings,), room = linear.CLASSIFIER.settings, linear.CLASSIFIER.most_rows
    variants = variants or Variants(features[:0], folds[:0])
    own = _thinned(np.arange(len(live)), live, room)
    altered = _thinned(np.arange(len(variants.rows)), live[variants.rows], room - len(own))
    rows = np.concatenate([own, variants.rows[altered]])
    subsets = [folds[rows] != fold for fold in np.unique(folds)] + [np.ones(len(rows), bool)]
    scores, scalings, finals = np.empty((len(families), len(live))), [], []
    for number, (start, end) in enumerate(pairwise(np.cumsum([0, *(f.length for f in families)]))):
        part = features[:, start:end]
        scaling = _half_standardising(part)
        examples = scaling(np.concatenate([part[own], variants.features[altered, start:end]]))
        *by_fold, whole = linear.fit_each(examples, live[rows], settings["penalty"], subsets)
        for fold, weights in enumerate(by_fold):
            scores[number, folds == fold] = linear.score(weights, scaling(part[folds == fold]))
        scalings.append(scaling)
        finals.append(whole)

    def final(votes: Array) -> tuple[Mapping[str, float], Scaling, Weights]:
        slopes = [float(vote) * fit["slopes"] for vote, fit in zip(votes, finals, strict=True)]
        offset = np.array(votes @ [fit["offset"] for fit in finals])
        scaling = Scaling(*map(np.concatenate, zip(*scalings, strict=True)))
        return settings, scaling, {"slopes": np.concatenate(slopes), "offset": offset}

    return _Trials(scores, partial(_votes, families), final)


def _best(scores: Array, live: Flags) -> Array:
    """Pick the row of scores with the fewest errors, counting both labels alike."""
    errors = (scores[:, live] <= 0).mean(axis=1) + (scores[:, ~live] > 0).mean(axis=1)
    return np.eye(len(scores))[errors.argmin()]


def _votes(families: Sequence[Family], scores: Array, live: Flags) -> Array:
    """Weigh each family by its squared d prime: what serves one sensor can fail on another."""
    lives, spoofs = scores[:, live], scores[:, ~live]
    gaps = (lives.mean(axis=1) - spoofs.mean(axis=1)).clip(1e-6)
    votes = gaps**2 / (lives.var(axis=1) + spoofs.var(axis=1) + 1e-6)
    votes *= [family.vote for family in families]
    return votes / votes.sum()


def _standardising(features: Array) -> Scaling:
    columns = pd.DataFrame(features)
    deviations = columns.std(ddof=0)
    scale = deviations.where(deviations > 1e-9 * columns.abs().mean(), 1)
    return Scaling(columns.mean().fillna(0).to_numpy(), scale.to_numpy())


def _half_standardising(features: Array) -> Scaling:
    """Only even out the deviations halfway: rare patterns are mostly noise."""
    deviations = features.std(axis=0)
    return Scaling(features.mean(axis=0), np.sqrt(deviations + 0.1 * deviations.mean() + 1e-9))


def _thinned(rows: Numbers, live: Flags, most: int) -> Numbers:
    """Drop rows at random, first from the commoner label."""
    if len(rows) <= most:
        return rows
    order = np.random.default_rng(0).permutation(len(rows))
    turns = np.where(live[order], live[order].cumsum(), (~live[order]).cumsum())
    return np.sort(rows[order[np.argsort(turns, kind="stable")[:most]]])
