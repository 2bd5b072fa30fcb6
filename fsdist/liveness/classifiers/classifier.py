"""What every classifier offers."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]
Weights = Mapping[str, Array]


class Family(NamedTuple):
    """A stretch of many like features, and the most that its opinion can weigh."""

    length: int
    vote: float = 1.0


class Classifier(NamedTuple):
    fit: Callable[..., Weights]
    """Takes scaled features, whether each row is live, and one choice of `settings`."""
    score: Callable[[Weights, Array], Array]
    """Higher is more likely live, and the classifier's own boundary is at 0."""
    settings: Sequence[Mapping[str, float]]
    """The choices to tune over, plainest first."""
    axes: Mapping[str, tuple[str, ...]]
    """The axes of each array of weights. Axes of one name have one length."""
    most_rows: int
    """Larger training sets are thinned to this, which keeps a fit to seconds."""
    threshold_trust: float = 1.0
    """How far the threshold moves from 0 to where the held-out folds would have it."""


def squared_distances(rows: Array, others: Array) -> Array:
    squares = (rows**2).sum(axis=1)[:, None] + (others**2).sum(axis=1)
    return np.maximum(squares - 2 * rows @ others.T, 0)
