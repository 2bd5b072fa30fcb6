"""A model: a detector for frames, perhaps one for their change, and what it was trained on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fsdist.liveness.card import Card
from fsdist.liveness.classifiers.classifier import Array, Family
from fsdist.liveness.detector import Detector
from fsdist.liveness.fitting import Variants, fit_detector
from fsdist.liveness.folds import Flags, Numbers
from fsdist.liveness.touches import Touches

_LEAST_TOUCHES = 10  # of each label, to learn from their change


class Evidence(NamedTuple):
    """Log odds of life."""

    frames: Array
    touches: Array


@dataclass(frozen=True)
class Model:
    card: Card
    detectors: Mapping[str, Detector]
    """`frame`, and `change` if training had touches of several frames."""
    trained_on: frozenset[str]
    """The content digests of the training images."""
    network: Mapping[str, np.ndarray] = field(default_factory=dict)

    def evidence(self, features: Array, touches: Touches) -> Evidence:
        frames = self.detectors["frame"].evidence(features)
        change = self.detectors.get("change")
        moved = change.evidence(touches.change(features)[touches.moving]) if change else 0
        return _joined(frames, touches, moved)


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
        return {"frame": frame.detector}, _joined(frame.held_out, touches, 0)
    changes = touches.change(features)[touches.moving]
    change = fit_detector(changes, live[starts], groups[starts], classifier, families=families)
    detectors = {"frame": frame.detector, "change": change.detector}
    return detectors, _joined(frame.held_out, touches, change.held_out)


def _joined(frames: Array, touches: Touches, change: Array | float) -> Evidence:
    """Frames of a touch are much alike, so they count once. Their change is evidence of its own."""
    whole = touches.mean(frames).copy()
    whole[touches.moving] += np.nan_to_num(change)
    return Evidence(frames, whole)
