"""A fitted classifier with its scaling and threshold: features in, evidence of life out."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fsdist.liveness.classifiers import CLASSIFIERS
from fsdist.liveness.classifiers.classifier import Array, Weights

PASS_MARK = 50.0

_ROWS_AT_ONCE = 512


class Scaling(NamedTuple):
    centre: Array
    scale: Array

    def __call__(self, features: Array) -> Array:
        """A missing feature becomes the centre, where it speaks for neither label."""
        scaled = features - self.centre
        scaled /= self.scale
        scaled[~np.isfinite(scaled)] = 0
        return scaled


class Calibration(NamedTuple):
    threshold: float
    slope: float

    def __call__(self, scores: Array) -> Array:
        return (scores - self.threshold) * self.slope


@dataclass(frozen=True)
class Detector:
    classifier: str
    settings: Mapping[str, float]
    scaling: Scaling
    weights: Weights
    calibration: Calibration

    def evidence(self, features: Array) -> Array:
        """Return the log odds that each row is live, or NaN if it has no features at all."""
        scores = scores_of(self.classifier, self.weights, self.scaling(features))
        return np.where(np.isfinite(features).any(axis=1), self.calibration(scores), np.nan)

    def liveness(self, features: Array) -> Array:
        return as_liveness(self.evidence(features))


def scores_of(classifier: str, weights: Weights, scaled: Array) -> Array:
    """Score in parts, since some classifiers compare each row with all that they have seen."""
    scores = np.empty(len(scaled))
    for start in range(0, len(scaled), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        scores[part] = CLASSIFIERS[classifier].score(weights, scaled[part])
    return scores


def as_liveness(evidence: Array) -> Array:
    """Turn log odds into 0 to 100. Above `PASS_MARK` is live."""
    return PASS_MARK * (1 + np.tanh(evidence / 2))


def as_prediction(liveness: Array) -> np.ndarray:
    """Return live or spoof for each liveness, or None where it is missing."""
    prediction = np.where(liveness > PASS_MARK, "live", "spoof").astype(object)
    prediction[np.isnan(liveness)] = None
    return prediction
