"""The thresholds that catch the most bad scans for a given false rejection rate."""

import math
from collections.abc import Mapping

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


def best_thresholds(
    evidence: Mapping[str, np.ndarray], good: np.ndarray, start: Thresholds, false_rejection: float
) -> Thresholds:
    """Move one limit at a time while that helps. A limit that the labels say nothing of stays.

    First comes keeping to the rate, then catching bad scans, then sparing good ones.
    """
    allowed = math.floor(false_rejection * good.sum() + 1e-9)
    # With these signs, a greater value is always the worse one.
    signs = {name: -1 if name.startswith("min_") else 1 for name in _RANGES}
    values = {name: sign * np.asarray(evidence[name[4:]], float) for name, sign in signs.items()}
    limits = {name: sign * getattr(start, name) for name, sign in signs.items()}
    while True:
        beyond = {name: values[name] > limits[name] for name in limits}
        moves = []
        for name, sign in signs.items():
            by_others = np.any([flags for other, flags in beyond.items() if other != name], axis=0)
            places = _places(
                values[name], limits[name], *sorted(sign * end for end in _RANGES[name])
            )
            costs = _costs(values[name], places, by_others, good, allowed)
            best = np.lexsort((np.abs(places - limits[name]), *costs[::-1]))[0]
            moves.append((tuple(costs[:, best]), places[best] != limits[name], name, places[best]))
        # Staying wins a tie, so every move lowers the cost and the search ends.
        _, moved, name, place = min(moves)
        if not moved:
            return start.model_copy(update={n: float(signs[n] * limits[n]) for n in limits})
        limits[name] = place


def _places(values: np.ndarray, now: float, least: float, most: float) -> np.ndarray:
    """Return the limit as it is, and each place half-way between two scans or past them all."""
    known = np.unique(values[np.isfinite(values)])
    ends = known[-1:] + _MARGIN * np.abs(known[-1:])
    places = np.concatenate(((known[:-1] + known[1:]) / 2, ends))
    return np.append(np.clip(places.round(3), least, most), now)


def _costs(
    values: np.ndarray, places: np.ndarray, by_others: np.ndarray, good: np.ndarray, allowed: int
) -> np.ndarray:
    """Count at each place: good scans rejected beyond `allowed`, bad passed, good rejected."""

    def passing(among: np.ndarray) -> np.ndarray:
        ranked = np.sort(np.nan_to_num(values[among & ~by_others], nan=-np.inf))
        return np.searchsorted(ranked, places, side="right")

    rejected = good.sum() - passing(good)
    return np.stack([np.maximum(rejected - allowed, 0), passing(~good), rejected])
