"""The error rates of LivDet and of ISO/IEC 30107-3."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fsdist.liveness.classifiers.classifier import Array
from fsdist.liveness.detector import PASS_MARK
from fsdist.liveness.folds import Flags, Numbers
from fsdist.liveness.intervals import NO_RATE, Rate, share, wilson

UNKNOWN_MATERIAL = "unknown"

_BPCER20_APCER = 1 / 20
_RESAMPLES = 200


@dataclass(frozen=True)
class Rates:
    """All but `no_answer` are among the scans that got an answer."""

    accuracy: Rate
    ferrlive: Rate
    """Live fingers called spoofs."""
    ferrfake: Rate
    """Spoofs called live."""
    apcer: Rate
    """ferrfake for the worst material."""
    bpcer: Rate
    """The standard's name for ferrlive."""
    bpcer20: Rate
    """BPCER at the threshold that holds every material's APCER to 5%."""
    eer: Rate
    """The error where a threshold makes ferrlive and ferrfake equal."""
    no_answer: Rate
    apcer_by_material: dict[str, Rate]

    def as_dict(self) -> dict[str, Any]:
        def plain(rates: Mapping[str, Any]) -> dict[str, Any]:
            return {
                name: rate._asdict() if isinstance(rate, Rate) else plain(rate)
                for name, rate in rates.items()
            }

        return plain(vars(self))


def error_rates(
    live: Flags, liveness: Array, groups: Numbers | None = None, materials: pd.Series | None = None
) -> Rates:
    """Rate `liveness` (0 to 100, NaN for no answer) against the truth.

    Scans in one of `groups` are not taken for independent trials.
    """
    groups = np.arange(len(live)) if groups is None else groups
    named = (
        pd.Series(materials, dtype="str")
        if materials is not None
        else pd.Series([None] * len(live))
    )
    answered = ~np.isnan(liveness)
    no_answer = share(~answered, groups)
    live, liveness, groups = live[answered], liveness[answered], groups[answered]
    material = named.fillna(UNKNOWN_MATERIAL).to_numpy(object)[answered]
    wrong = (liveness > PASS_MARK) != live
    attacks = {name: ~live & (material == name) for name in sorted(set(material[~live]))}
    by_material = {name: share(wrong[rows], groups[rows]) for name, rows in attacks.items()}
    ferrlive = share(wrong[live], groups[live])
    bpcer20, eer = _trade_offs(live, liveness, groups, list(attacks.values()))
    return Rates(
        accuracy=share(~wrong, groups),
        ferrlive=ferrlive,
        ferrfake=share(wrong[~live], groups[~live]),
        apcer=max(by_material.values(), default=NO_RATE),
        bpcer=ferrlive,
        bpcer20=bpcer20,
        eer=eer,
        no_answer=no_answer,
        apcer_by_material=by_material,
    )


def _trade_offs(
    live: Flags, liveness: Array, groups: Numbers, attacks: list[Flags]
) -> tuple[Rate, Rate]:
    """Return BPCER20 and the equal error rate.

    Their thresholds depend on the data, so the intervals come from resampling whole groups.
    They are never narrower than Wilson's, as resampling finds no error where there was none.
    """
    if live.all() or not live.any():
        return NO_RATE, NO_RATE
    levels = np.unique(liveness, return_inverse=True)[1] + 1
    numbers = np.unique(groups, return_inverse=True)[1]

    def refused(rows: Flags, weights: Array) -> Array:
        """The share of `rows` at or below each threshold, starting below them all."""
        counts = np.bincount(levels[rows], weights[rows], levels.max() + 1).cumsum()
        return counts / counts[-1]

    def both(weights: np.ndarray) -> tuple[float, float]:
        if not (weights[live].any() and weights[~live].any()):
            return np.nan, np.nan
        ferrlive, ferrfake = refused(live, weights), 1 - refused(~live, weights)
        worst = 1 - np.min([refused(rows, weights) for rows in attacks if weights[rows].any()], 0)
        strict_enough = np.argmax(worst <= _BPCER20_APCER + 1e-9)
        return ferrlive[strict_enough], float(np.interp(0, ferrlive - ferrfake, ferrlive))

    rng = np.random.default_rng(0)
    count = numbers.max() + 1
    draws = (
        np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(_RESAMPLES)
    )
    bounds = np.nanquantile([both(draw[numbers]) for draw in draws], [0.025, 0.975], axis=0)

    def rate(value: float, resampled: Array, n: int) -> Rate:
        low, high = wilson(value, n)
        return Rate(float(value), float(min(low, resampled[0])), float(max(high, resampled[1])), n)

    bpcer20, eer = both(np.ones(len(live)))
    return rate(bpcer20, bounds[:, 0], int(live.sum())), rate(eer, bounds[:, 1], len(live))
