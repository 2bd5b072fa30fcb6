"""The thresholds that catch the most bad scans for a given false rejection rate."""

import math
from collections.abc import Callable, Mapping
from operator import itemgetter

import numpy as np

from fsdist.oct.quality.verdict import LIMITS, REQUIREMENTS, too_little_skin
from fsdist.profile.thresholds import Thresholds

# The range that a limit may take. A scan without skin or without ridges is never accepted.
_RANGES = {
    "min_skin_share": (0.02, 1.0),
    "min_clearance_um": (-math.inf, math.inf),
    "min_usable_share": (0.02, 1.0),
    "min_usable_area_mm2": (1.0, math.inf),
    "max_unusable_area_mm2": (0.1, math.inf),
    "min_clarity": (0.0, 1.0),
    "min_unbroken_area_mm2": (1.0, math.inf),
    "max_stalled_share": (0.01, 0.9),
    "max_blank_share": (0.001, 0.9),
    "max_skin_loss": (0.01, 1.01),
    "max_motion_um": (0.1, math.inf),
    "max_slip_um": (0.1, math.inf),
    "max_slide_um": (0.1, math.inf),
}
# These tell a finger from other things, not a better scan from a worse. Were they tightened, they
# would fit the labelled people by chance, so they only give way, and as far as this.
_LOOSEST = {
    "min_depth_order": -1.0,
    "min_inner_share": 0.0,
    "max_cut_off_share": 1.0,
    "min_continuity": 0.0,
    "min_ridge_period_um": 0.0,
    "max_ridge_period_um": math.inf,
}
_MARGIN = 0.1  # beyond the most extreme scan, as a share of its value
_PRICES = (1, 8)  # of one good scan rejected, in bad ones passed

Places = dict[str, int]
Cost = Callable[[np.ndarray, np.ndarray], list[np.ndarray]]
"""From the counts of bad scans passed and of good ones rejected, the costs in order of weight."""


class _Limit:
    """The places that one threshold may take, from the strictest, and the scans among them."""

    def __init__(self, name: str, evidence: np.ndarray, now: float) -> None:
        # With this sign, a greater value is always the worse one.
        self.sign = -1 if name.startswith("min_") else 1
        values = np.nan_to_num(self.sign * evidence, nan=-np.inf, neginf=-np.inf)
        known = np.unique(values[np.isfinite(values)])
        # Half-way between two scans, or past them all.
        places = np.append((known[:-1] + known[1:]) / 2, known[-1:] + _MARGIN * np.abs(known[-1:]))
        ends = np.sort(self.sign * np.array(_RANGES.get(name) or (now, _LOOSEST[name])))
        self.places = np.unique(np.append(np.clip(places.round(3), *ends), self.sign * now))
        self.start = int(np.searchsorted(self.places, self.sign * now))
        self.first_passed = np.searchsorted(self.places, values)

    def passing(self, among: np.ndarray) -> np.ndarray:
        """Count the scans that pass at each place."""
        return np.bincount(self.first_passed[among], minlength=len(self.places) + 1).cumsum()[:-1]


def best_thresholds(
    evidence: Mapping[str, np.ndarray], good: np.ndarray, start: Thresholds, false_rejection: float
) -> Thresholds:
    """Move one limit at a time while that helps. A limit that the labels say nothing of stays.

    First comes keeping to the rate, then catching bad scans, then sparing good ones.
    """
    allowed = math.floor(false_rejection * good.sum() + 1e-9)
    limits = {name: _Limit(name, evidence[name[4:]], getattr(start, name)) for name in LIMITS}
    scraps = too_little_skin(evidence)

    def descend(at: Places, cost: Cost) -> tuple[tuple[float, ...], Places]:
        return _descend(limits, good, scraps, at, cost)

    def within_rate(passed: np.ndarray, rejected: np.ndarray) -> list[np.ndarray]:
        return [np.maximum(rejected - allowed, 0), passed, rejected]

    def priced(price: float) -> Cost:
        return lambda passed, rejected: [passed + price * rejected]

    # A limit may use up the rate for little gain. With a price on good scans, it gives that back.
    first = {name: limit.start for name, limit in limits.items()}
    starts = [first, *(descend(first, priced(price))[1] for price in _PRICES)]
    _, best = min((descend(each, within_rate) for each in starts), key=itemgetter(0))
    found = {name: float(each.sign * each.places[best[name]]) for name, each in limits.items()}
    return start.model_copy(update=found)


def _descend(
    limits: Mapping[str, _Limit], good: np.ndarray, scraps: np.ndarray, at: Places, cost: Cost
) -> tuple[tuple[float, ...], Places]:
    """Return the cost and the places at which no single move helps."""
    while True:
        beyond = {name: limit.first_passed > at[name] for name, limit in limits.items()}
        moves = []
        for order, (name, limit) in enumerate(limits.items()):
            anyway, if_beyond = (
                scraps | _rejected(beyond | {name: np.full(len(good), flag)})
                for flag in (False, True)
            )
            passed, spared = (
                np.count_nonzero(scans & ~if_beyond) + limit.passing(scans & if_beyond & ~anyway)
                for scans in (~good, good)
            )
            costs = cost(passed, good.sum() - spared)
            best = _least([*costs, np.abs(limit.places - limit.places[at[name]])])
            moves.append((tuple(each[best] for each in costs), best != at[name], order, name, best))
        # Staying wins a tie, so every move lowers the cost and the search ends.
        least, moved, _, name, place = min(moves)
        if not moved:
            return least, at
        at = at | {name: place}


def _rejected(beyond: Mapping[str, np.ndarray]) -> np.ndarray:
    return np.any([beyond[each[0]] & beyond[each[-1]] for each in REQUIREMENTS.values()], axis=0)


def _least(keys: list[np.ndarray]) -> int:
    """Return the place with the least first key, then the least second key, and so on."""
    places = np.arange(len(keys[0]))
    for key in keys:
        places = places[key[places] == key[places].min()]
    return int(places[0])
