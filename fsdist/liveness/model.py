"""A model: a detector for frames, perhaps one for their change, and the checks before both."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fsdist.liveness.card import Card
from fsdist.liveness.checks import Appearance, Checks, held_to_likeness
from fsdist.liveness.classifiers.classifier import Array
from fsdist.liveness.detector import Detector
from fsdist.liveness.folds import Flags
from fsdist.liveness.touches import Touches

_NOTHING_MEASURED = "none of the model's features could be measured. Is there a finger in the scan?"


class Judgements(NamedTuple):
    evidence: Array
    """Log odds of life, or NaN for a scan that is declined."""
    unfamiliar: Flags
    """Which are spoofs only because they are unlike the live prints of training."""
    foreign: Flags
    """Which have the pixels of another sensor."""
    causes: NDArray[np.object_]
    """Why each is declined, or None."""


class Evidence(NamedTuple):
    """Log odds of life."""

    frames: Array
    touches: Array


@dataclass(frozen=True)
class Model:
    card: Card
    detectors: Mapping[str, Detector]
    """`frame`, and `change` if training found that the change within a touch helps."""
    trained_on: frozenset[str]
    """The content digests of the training images."""
    network: Mapping[str, np.ndarray] = field(default_factory=dict)
    checks: Checks = field(default_factory=Checks)

    def judge(self, features: Array, prints: Appearance | None, any_sensor: bool) -> Judgements:
        """Judge each scan alone. OCT volumes have no appearance to check."""
        evidence = self.detectors["frame"].evidence(features)
        causes, foreign = np.full(len(evidence), None, object), np.zeros(len(evidence), bool)
        unlikeness: Array = np.zeros(len(evidence))
        if prints:
            unlikeness, foreign = self.checks.unlikeness(prints), self.checks.is_foreign(prints)
            # Another sensor's prints are all unlike ours, so their likeness says nothing.
            unlikeness[foreign] = 0
            causes = self.checks.causes(prints, held_to_likeness(evidence, unlikeness), any_sensor)
        causes[np.isnan(evidence)] = _NOTHING_MEASURED
        answered = pd.isna(causes)
        return Judgements(
            np.where(answered, held_to_likeness(evidence, unlikeness), np.nan),
            answered & (evidence > 0) & (unlikeness > 1),
            foreign,
            causes,
        )

    def touch_evidence(self, features: Array, frames: Array, touches: Touches) -> Array:
        """Return the log odds of each touch, from its frames' features and log odds."""
        change = self.detectors.get("change")
        moved = change.evidence(touches.change(features)[touches.moving]) if change else 0
        return joined(frames, touches, moved).touches


def joined(frames: Array, touches: Touches, change: Array | float) -> Evidence:
    """Frames of a touch are much alike, so they count once. Their change is evidence of its own."""
    whole = touches.mean(frames).copy()
    whole[touches.moving] += np.nan_to_num(change)
    return Evidence(frames, whole)
