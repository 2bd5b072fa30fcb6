"""Whether one detector errs more than another on the same scans."""

from bisect import bisect
from typing import NamedTuple

import numpy as np

from fsdist.liveness.folds import Flags, Numbers

_FLIPS = 2**14  # so that every way is tried for up to 14 groups
_MOST_GROUPS = 256  # more are pooled, which is as valid and hardly less sharp
_LEVEL = 0.05


class Difference(NamedTuple):
    """The first's average classification error less the second's, with its 95% interval."""

    difference: float
    low: float
    high: float
    p: float
    """The chance of so large a difference, either way, between equally good detectors."""
    scans: int
    groups: int


def paired_test(live: Flags, first: Flags, second: Flags, groups: Numbers) -> Difference:
    """Compare which scans two detectors got wrong. Both labels must be there.

    One person's prints fail together, so each group counts once: if the detectors were equally
    good, a group's share of the difference would as likely have the other sign. The interval holds
    the differences that this test does not reject, so with under six groups it holds them all.
    """
    numbers = np.unique(groups, return_inverse=True)[1]
    pools = numbers % _MOST_GROUPS
    weights = np.where(live, 0.5 / live.sum(), 0.5 / (~live).sum())
    signs = _signs(pools.max() + 1)
    sums = signs @ np.bincount(pools, weights * (first.astype(float) - second))
    sizes, difference = signs @ np.bincount(pools, weights), float(sums[0])

    def chance(true_difference: float) -> float:
        distances = abs(sums - true_difference * sizes)
        return float((distances >= distances[0] - 1e-12).mean())

    def bound(end: float) -> float:
        steps = [difference, *np.linspace(difference, end, 10_001).round(4).tolist()[1:]]
        return steps[bisect(steps, False, key=lambda step: chance(step) <= _LEVEL) - 1]

    return Difference(difference, bound(-1), bound(1), chance(0), len(live), int(numbers.max()) + 1)


def _signs(count: int) -> np.ndarray:
    """Return ways to flip `count` signs, as rows. The first flips none."""
    if 2**count <= _FLIPS:
        return 1.0 - 2 * (np.arange(2**count)[:, None] >> np.arange(count) & 1)
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (_FLIPS, count))
    signs[0] = 1
    return signs
