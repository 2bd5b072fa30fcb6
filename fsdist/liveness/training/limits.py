"""Learning what the sensor's prints and the live ones look like, and how far they may stray."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fsdist.liveness.checks import Appearance, Checks, chance_factor
from fsdist.liveness.classifiers.classifier import Array
from fsdist.liveness.familiarity import Familiar, cloud_of
from fsdist.liveness.folds import Flags, Numbers

_STRAYS = 0.01  # the share of held-out prints that may lie beyond, before the margin
_MOST_PRINTS = 200  # more hardly change the first axes of a cloud

# A limit is the held-out distance times a + b / groups, since a few people show less variety
# than there is. Other sensors lie far off, but spoofs lie close to live prints.
_SENSOR_MARGIN = 1.4, 2.0
_LIVE_MARGIN = 1.0, 4.0


class Altered(NamedTuple):
    """Copies of some prints that are as live as they, and from the same sensor."""

    patterns: Array
    """(print, copy, pattern): after JPEG, and with other pressure, moisture or size."""
    sensor: Array
    """(print, trait): after JPEG."""
    rows: Numbers
    """The row that each print has among all."""


class FittedChecks(NamedTuple):
    checks: Checks
    foreignness: Array
    unlikeness: Array
    """Each row's distances, by a cloud and a limit from the other folds."""


def fit_checks(
    prints: Appearance,
    copies: Altered,
    live: Flags,
    groups: Numbers,
    folds: Numbers,
    bpcer: float | None = None,
) -> FittedChecks:
    """Fit both checks. With `bpcer`, the check of likeness may use half of that share."""

    def sensor_cloud(rows: Flags) -> Familiar:
        return cloud_of(np.vstack([prints.sensor[rows], copies.sensor[rows[copies.rows]]]), False)

    def live_cloud(rows: Flags) -> Familiar:
        own, copied = _some(rows & live), _some((rows & live)[copies.rows])
        return cloud_of(np.vstack([prints.patterns[own], *copies.patterns[copied]]), True)

    everyone = np.ones_like(live)
    from_sensor = _held_out(sensor_cloud, prints.sensor, folds)
    from_live = _held_out(live_cloud, prints.patterns, folds) / chance_factor(prints.sample)
    strays = min(_STRAYS, (bpcer or 1) / 2)
    sensor_limit, foreignness = _limited(from_sensor, everyone, groups, folds, _SENSOR_MARGIN)
    live_limit, unlikeness = _limited(from_live, live, groups, folds, _LIVE_MARGIN, strays)
    checks = Checks(
        sensor_cloud(everyone)._replace(limit=sensor_limit),
        live_cloud(everyone)._replace(limit=live_limit),
    )
    return FittedChecks(checks, foreignness, unlikeness)


def _some(rows: Flags) -> Numbers:
    chosen = np.flatnonzero(rows)
    return chosen[:: (len(chosen) - 1) // _MOST_PRINTS + 1 or 1]


def _held_out(cloud: Callable[[Flags], Familiar], features: Array, folds: Numbers) -> Array:
    distances = np.empty(len(features))
    for fold in np.unique(folds):
        distances[folds == fold] = cloud(folds != fold).strangeness(features[folds == fold])
    return distances


def _limited(
    distances: Array,
    members: Flags,
    groups: Numbers,
    folds: Numbers,
    margin: tuple[float, float],
    strays: float = _STRAYS,
) -> tuple[float, Array]:
    """Return the limit, and each distance as a multiple of the limit that other folds give."""

    def limit(rows: Flags) -> float:
        factor = margin[0] + margin[1] / len(set(groups[rows]))
        return max(factor * float(np.quantile(distances[rows], 1 - strays)), 1e-9)

    limits = np.array([limit(members & (folds != fold)) for fold in range(folds.max() + 1)])
    return limit(members), distances / limits[folds]
