"""Shares with 95% confidence intervals that allow for several prints of one finger."""

import math
from typing import NamedTuple

import numpy as np

from fsdist.liveness.folds import Flags, Numbers

_Z = 1.959964


class Rate(NamedTuple):
    """A share from 0 to 1, among `n` scans. With no scans it is NaN."""

    value: float
    low: float
    high: float
    n: int


NO_RATE = Rate(math.nan, math.nan, math.nan, 0)


def share(hits: Flags, groups: Numbers | None = None) -> Rate:
    """Return the share of `hits` with Wilson's interval, widened if they bunch within `groups`."""
    count = len(hits)
    if count == 0:
        return NO_RATE
    value = float(hits.mean())
    effect = 1.0
    if groups is not None and 0 < value < 1:
        numbers = np.unique(groups, return_inverse=True)[1]
        excess = np.bincount(numbers, hits - value)
        between = (excess**2).sum() * len(excess) / max(len(excess) - 1, 1)
        effect = max(1.0, between / (count * value * (1 - value)))  # Kish's design effect
    return Rate(value, *wilson(value, float(count / effect)), count)


def wilson(value: float, count: float) -> tuple[float, float]:
    pull = _Z**2 / count
    middle = (value + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * value * (1 - value) + pull**2 / 4) / (1 + pull)
    return max(0.0, min(value, middle - reach)), min(1.0, max(value, middle + reach))


def mean_of(first: Rate, second: Rate) -> Rate:
    """Average two rates of different scans. Their margins add up as deviations do."""
    if not (first.n and second.n):
        return NO_RATE
    value = (first.value + second.value) / 2
    below = math.hypot(first.value - first.low, second.value - second.low) / 2
    above = math.hypot(first.high - first.value, second.high - second.value) / 2
    return Rate(value, max(0.0, value - below), min(1.0, value + above), first.n + second.n)
