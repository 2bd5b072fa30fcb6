"""The error rates of LivDet and of ISO/IEC 30107-3."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fsdist.errors import FsdistError
from fsdist.liveness.classifiers.classifier import Array
from fsdist.liveness.detector import PASS_MARK
from fsdist.liveness.folds import Flags, Numbers
from fsdist.liveness.intervals import NO_RATE, Rate, mean_of, share, wilson

NO_MATERIAL = "(not recorded)"
FIXED_BPCER = 0.01

_BPCER20_APCER = 1 / 20
_RESAMPLES = 200


@dataclass(frozen=True)
class Rates:
    """All but the rates of non-response are among the scans that got an answer."""

    accuracy: Rate
    ace: Rate
    """The average classification error: the mean of ferrlive and ferrfake."""
    ferrlive: Rate
    """Live fingers called spoofs."""
    ferrfake: Rate
    """Spoofs called live."""
    apcer: Rate
    """ferrfake for the worst material."""
    apcer_seen: Rate
    """ferrfake for the materials that the model was trained on."""
    apcer_unseen: Rate
    bpcer: Rate
    """The standard's name for ferrlive."""
    bpcer20: Rate
    """BPCER at the threshold that holds every material's APCER to 5%."""
    apcer_at_bpcer: Rate
    """The worst material's APCER at the threshold that holds BPCER to `fixed_bpcer`."""
    eer: Rate
    """The error where a threshold makes ferrlive and ferrfake equal."""
    no_answer: Rate
    apnrr: Rate
    """The non-response rate of attacks."""
    bpnrr: Rate
    """The non-response rate of live scans."""
    apcer_by_material: dict[str, Rate]
    fixed_bpcer: float

    def as_dict(self) -> dict[str, Any]:
        def plain(value: Any) -> Any:
            if isinstance(value, Mapping):
                return {name: plain(item) for name, item in value.items()}
            return value._asdict() if isinstance(value, Rate) else value

        return plain(vars(self))

    def titled(self, name_worst: bool = True) -> dict[str, Rate]:
        """Return the rates that have scans behind them, by the titles that users see."""
        materials = self.apcer_by_material
        worst = next((name for name, rate in materials.items() if rate is self.apcer), NO_MATERIAL)
        named = f" ({worst})" if name_worst and worst != NO_MATERIAL else ""
        rates = {
            "accuracy": self.accuracy,
            "average classification error": self.ace,
            "ferrlive": self.ferrlive,
            "ferrfake": self.ferrfake,
            **{
                "APCER, material not recorded" if name == NO_MATERIAL else f"APCER of {name}": rate
                for name, rate in materials.items()
            },
            f"APCER, worst{named}": self.apcer,
            "APCER, seen materials": self.apcer_seen,
            "APCER, unseen materials": self.apcer_unseen,
            "BPCER": self.bpcer,
            "BPCER20": self.bpcer20,
            f"APCER at {100 * self.fixed_bpcer:g}% BPCER": self.apcer_at_bpcer,
            "equal error rate": self.eer,
            "no answer": self.no_answer,
            "no answer, attacks (APNRR)": self.apnrr,
            "no answer, live (BPNRR)": self.bpnrr,
        }
        return {title: rate for title, rate in rates.items() if rate.n}


class Curve(NamedTuple):
    """The corners of a detection error trade-off. A score above the threshold is live."""

    threshold: list[float]
    apcer: list[float]
    """Of all attacks together."""
    bpcer: list[float]

    @property
    def equal_error_threshold(self) -> float:
        return self.threshold[np.maximum(self.apcer, self.bpcer).argmin()]


def error_rates(
    live: Flags,
    liveness: Array,
    groups: Numbers | None = None,
    materials: pd.Series | None = None,
    *,
    seen: Array | None = None,
    threshold: float | None = PASS_MARK,
    fixed_bpcer: float = FIXED_BPCER,
) -> Rates:
    """Rate `liveness` (live above `threshold`, NaN for no answer) against the truth.

    Scans in one of `groups` are not taken for independent trials. `seen` is 1 for a material that
    training had, 0 for one that it had not, and otherwise NaN. With no `threshold` there are only
    the rates that need none.
    """
    groups = np.arange(len(live)) if groups is None else groups
    seen = np.full(len(live), np.nan) if seen is None else seen
    named = pd.Series([None] * len(live) if materials is None else materials, dtype="str")
    material = named.fillna(NO_MATERIAL).to_numpy(object)
    answered = ~np.isnan(liveness)
    lives, spoofs = answered & live, answered & ~live
    attacks = {name: spoofs & (material == name) for name in sorted(set(material[spoofs]))}
    wrong = (liveness > (threshold or 0)) != live

    def among(rows: Flags, hits: Flags = wrong) -> Rate:
        return NO_RATE if threshold is None else share(hits[rows], groups[rows])

    by_material = {name: among(rows) for name, rows in attacks.items()}
    ferrlive, ferrfake = among(lives), among(spoofs)
    bpcer20, apcer_at_bpcer, eer = _trade_offs(
        live[answered],
        liveness[answered],
        groups[answered],
        [rows[answered] for rows in attacks.values()],
        fixed_bpcer,
    )
    return Rates(
        accuracy=among(answered, ~wrong),
        ace=mean_of(ferrlive, ferrfake),
        ferrlive=ferrlive,
        ferrfake=ferrfake,
        apcer=max(by_material.values(), default=NO_RATE),
        apcer_seen=among(spoofs & (seen == 1)),
        apcer_unseen=among(spoofs & (seen == 0)),
        bpcer=ferrlive,
        bpcer20=bpcer20,
        apcer_at_bpcer=apcer_at_bpcer,
        eer=eer,
        no_answer=share(~answered, groups),
        apnrr=share(~answered[~live], groups[~live]),
        bpnrr=share(~answered[live], groups[live]),
        apcer_by_material=by_material,
        fixed_bpcer=fixed_bpcer,
    )


def require_share(bpcer: float) -> None:
    if not 0 < bpcer <= 0.5:
        raise FsdistError(f"--bpcer is a share above 0 and up to 0.5, not {bpcer:g}. 1% is 0.01.")


def listed_materials(materials: Iterable[str]) -> str:
    """Spell a model's training materials as the column `model_materials` does."""
    # Release 0.1.0 had this word for a material that was not recorded.
    return ", ".join(sorted(NO_MATERIAL if name == "unknown" else name for name in materials))


def were_seen(materials: pd.Series, listed: pd.Series) -> Array:
    """Return 1 where the material is `listed`, 0 where it is not, and NaN if that is not known.

    If training had spoofs with no recorded material, any other material may have been theirs.
    """

    def was_seen(material: object, trained: object) -> float:
        if not (isinstance(material, str) and isinstance(trained, str)):
            return math.nan
        if f", {material}, ".casefold() in f", {trained}, ".casefold():
            return 1
        return math.nan if NO_MATERIAL in trained else 0

    return np.array(list(map(was_seen, materials.tolist(), listed.tolist())), float)


def curve_of(live: Flags, liveness: Array) -> Curve:
    """Return the trade-off among the scans that got an answer, from accepting all to none."""
    lives, spoofs = (np.sort(liveness[rows & ~np.isnan(liveness)]) for rows in (live, ~live))
    if not (len(lives) and len(spoofs)):
        return Curve([], [], [])
    levels = np.union1d(lives, spoofs)
    levels = np.r_[np.nextafter(levels[0], -math.inf), levels]
    bpcer: np.ndarray = np.divide(lives.searchsorted(levels, "right"), len(lives))
    apcer: np.ndarray = 1 - np.divide(spoofs.searchsorted(levels, "right"), len(spoofs))
    corners = np.r_[True, (apcer[2:] != apcer[:-2]) & (bpcer[2:] != bpcer[:-2]), True]
    return Curve(*(values[corners].tolist() for values in (levels, apcer, bpcer)))


def _trade_offs(
    live: Flags, liveness: Array, groups: Numbers, attacks: list[Flags], fixed_bpcer: float
) -> list[Rate]:
    """Return BPCER20, APCER at `fixed_bpcer`, and the equal error rate.

    Their thresholds depend on the data, so the intervals come from resampling whole groups.
    They are never narrower than Wilson's, as resampling finds no error where there was none.
    """
    if live.all() or not live.any():
        return [NO_RATE] * 3
    levels = np.unique(liveness, return_inverse=True)[1] + 1
    numbers = np.unique(groups, return_inverse=True)[1]

    def refused(rows: Flags, weights: Array) -> Array:
        """The share of `rows` at or below each threshold, starting below them all."""
        counts = np.bincount(levels[rows], weights[rows], levels.max() + 1).cumsum()
        return counts / counts[-1]

    def all_three(weights: np.ndarray) -> tuple[float, float, float]:
        if not (weights[live].any() and weights[~live].any()):
            return np.nan, np.nan, np.nan
        ferrlive, ferrfake = refused(live, weights), 1 - refused(~live, weights)
        present = [rows for rows in attacks if weights[rows].any()]
        worst: Array = 1 - np.stack([refused(rows, weights) for rows in present]).min(axis=0)
        return (
            ferrlive[np.argmax(worst <= _BPCER20_APCER + 1e-9)],
            worst[np.searchsorted(ferrlive, fixed_bpcer + 1e-9) - 1],
            float(np.interp(0, ferrlive - ferrfake, ferrlive)),
        )

    rng = np.random.default_rng(0)
    count = numbers.max() + 1
    draws = (
        np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(_RESAMPLES)
    )
    bounds = np.nanquantile([all_three(draw[numbers]) for draw in draws], [0.025, 0.975], axis=0)

    def rate(value: float, resampled: Array, n: int) -> Rate:
        low, high = wilson(value, n)
        return Rate(float(value), float(min(low, resampled[0])), float(max(high, resampled[1])), n)

    counts = int(live.sum()), int((~live).sum()), len(live)
    return list(map(rate, all_three(np.ones(len(live))), bounds.T, counts))
