"""How far a print lies from those that a model was trained on."""

from typing import NamedTuple

import numpy as np

from fsdist.liveness.classifiers.classifier import Array

_FLOOR = 0.1  # of the mean variance: no direction counts as better known than this
_MOST_AXES = 80


class Familiar(NamedTuple):
    """A Gaussian cloud of prints, and the distance beyond which a print is none of them."""

    centre: Array
    scale: Array
    axes: Array
    """The directions in which the prints vary, as rows, shortened where they vary little."""
    limit: float = 1.0

    def strangeness(self, rows: Array) -> Array:
        """Return each row's squared Mahalanobis distance, as a multiple of the limit."""
        offsets = (rows - self.centre) / self.scale
        explained = np.square(offsets @ self.axes.T).sum(axis=1, dtype=float)
        return (np.square(offsets).sum(axis=1, dtype=float) - explained) / self.limit


def cloud_of(rows: Array, standardise: bool) -> Familiar:
    """Fit the cloud, with a limit of 1. Standardise features that have no common unit."""
    centre, deviations = rows.mean(axis=0), rows.std(axis=0)
    scale = deviations + _FLOOR * deviations.mean() + 1e-6 if standardise else np.ones_like(centre)
    offsets = (rows - centre) / scale
    is_wide = len(offsets) < offsets.shape[1]
    squares, vectors = np.linalg.eigh(offsets @ offsets.T if is_wide else offsets.T @ offsets)
    floor = _FLOOR * squares.sum() / offsets.shape[1] + 1e-12
    squares, axes = squares[-_MOST_AXES:].clip(0), vectors[:, -_MOST_AXES:].T
    axes = axes @ offsets if is_wide else axes * np.sqrt(squares)[:, None]
    return Familiar(centre, scale, axes / np.sqrt(squares + floor)[:, None])
