"""The thresholds that catch the most bad scans for a given false rejection rate."""

import math
from collections.abc import Callable, Mapping
from operator import itemgetter

import numpy as np

from fsdist.profile.thresholds import Thresholds

# The limits that reject, with the range that each may take. An empty scan is never accepted.
_RANGES = {
    "min_skin_share": (0.02, 1.0),
    "max_skin_loss": (0.01, 1.01),
    "max_motion_um": (0.1, math.inf),
    "max_slip_um": (0.1, math.inf),
    "max_slide_um": (0.1, math.inf),
    "min_clearance_um": (-math.inf, math.inf),
}
_MARGIN = 0.1  # beyond the most extreme scan, as a share of its value
_PRICES = (1, 8)  # of one good scan rejected, in bad ones passed
# With these signs, a greater value is always the worse one.
_SIGNS = {name: -1 if name.startswith("min_") else 1 for name in _RANGES}

Limits = dict[str, float]
Cost = Callable[[np.ndarray, np.ndarray], list[np.ndarray]]
"""From the counts of bad scans passed and of good ones rejected, the costs in order of weight."""


def best_thresholds(
    evidence: Mapping[str, np.ndarray], good: np.ndarray, start: Thresholds, false_rejection: float
) -> Thresholds:
    """Move one limit at a time while that helps. A limit that the labels say nothing of stays.

    First comes keeping to the rate, then catching bad scans, then sparing good ones.
    """
    allowed = math.floor(false_rejection * good.sum() + 1e-9)
    values = {name: sign * np.asarray(evidence[name[4:]], float) for name, sign in _SIGNS.items()}
    first = {name: sign * getattr(start, name) for name, sign in _SIGNS.items()}

    def within_rate(passed: np.ndarray, rejected: np.ndarray) -> list[np.ndarray]:
        return [np.maximum(rejected - allowed, 0), passed, rejected]

    def priced(price: float) -> Cost:
        return lambda passed, rejected: [passed + price * rejected]

    # A limit may use up the rate for little gain. With a price on good scans, it gives that back.
    starts = [first, *(_descend(values, good, first, priced(price))[1] for price in _PRICES)]
    _, best = min((_descend(values, good, each, within_rate) for each in starts), key=itemgetter(0))
    return start.model_copy(update={name: float(_SIGNS[name] * best[name]) for name in best})


def _descend(
    values: Mapping[str, np.ndarray], good: np.ndarray, limits: Limits, cost: Cost
) -> tuple[tuple[float, ...], Limits]:
    """Return the cost and the limits at which no single move helps."""
    while True:
        beyond = {name: values[name] > limits[name] for name in limits}
        moves = []
        for name, sign in _SIGNS.items():
            by_others = np.any([flags for other, flags in beyond.items() if other != name], axis=0)
            ends = sorted(sign * end for end in _RANGES[name])
            places = _places(values[name], limits[name], *ends)
            passed, spared = (_passing(values[name][s & ~by_others], places) for s in (~good, good))
            costs = np.stack(cost(passed, good.sum() - spared))
            best = np.lexsort((np.abs(places - limits[name]), *costs[::-1]))[0]
            moves.append((tuple(costs[:, best]), places[best] != limits[name], name, places[best]))
        # Staying wins a tie, so every move lowers the cost and the search ends.
        least, moved, name, place = min(moves)
        if not moved:
            return least, limits
        limits = limits | {name: place}


def _places(values: np.ndarray, now: float, least: float, most: float) -> np.ndarray:
    """Return the limit as it is, and each place half-way between two scans or past them all."""
    known = np.unique(values[np.isfinite(values)])
    ends = known[-1:] + _MARGIN * np.abs(known[-1:])
    places = np.concatenate(((known[:-1] + known[1:]) / 2, ends))
    return np.append(np.clip(places.round(3), least, most), now)


def _passing(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    return np.searchsorted(np.sort(np.nan_to_num(values, nan=-np.inf)), places, side="right")
