"""A model: a detector for frames, perhaps one for their change, and what it was trained on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fsdist.liveness.card import Card
from fsdist.liveness.classifiers.classifier import Array
from fsdist.liveness.detector import Detector
from fsdist.liveness.touches import Touches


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

    def evidence(self, features: Array, touches: Touches) -> Evidence:
        frames = self.detectors["frame"].evidence(features)
        change = self.detectors.get("change")
        moved = change.evidence(touches.change(features)[touches.moving]) if change else 0
        return joined(frames, touches, moved)


def joined(frames: Array, touches: Touches, change: Array | float) -> Evidence:
    """Frames of a touch are much alike, so they count once. Their change is evidence of its own."""
    whole = touches.mean(frames).copy()
    whole[touches.moving] += np.nan_to_num(change)
    return Evidence(frames, whole)
