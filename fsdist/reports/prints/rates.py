"""The error rates of spoof detection and its DET curves, ready to be set on a page."""

from itertools import cycle
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fsdist.liveness.intervals import NO_RATE, Rate
from fsdist.liveness.rates import NO_MATERIAL, Curve, Rates, curve_of
from fsdist.reports.prints.detection import Detection
from fsdist.reports.prints.story import MISSED, REFUSED
from fsdist.reports.story.outcomes import Story

if TYPE_CHECKING:
    from fsdist.analysis.evaluation import Comparison, Evaluation

_MOST_PARTS = 12  # sensors or models, each with a column of its own
_CURVE_TONES = ("violet", "orange", "blue", "lime", "brown", "red", "sky", "amber", "pink", "olive")
_STEPS_A_LOGIT = 40  # finer than a pixel of the chart


class ErrorRates(NamedTuple):
    columns: dict[str, Rates]
    """By heading: the rates of all scans, of their touches, of other models and of each sensor."""
    comparisons: list["Comparison"]
    notes: list[str]
    trade_off: dict[str, Any] | None
    """What `det.js` draws, if there are both live and spoof scans."""

    @property
    def rows(self) -> dict[str, list[tuple[Rate, str]]]:
        """By title: each column's rate, and beside the worst APCER the material that has it."""
        titled = {name: rates.titled(name_worst=False) for name, rates in self.columns.items()}
        titles = dict.fromkeys(title for each in titled.values() for title in each)
        return {
            title: [
                (rate, _worst_material(self.columns[name]) if title.endswith("worst") else "")
                for name, each in titled.items()
                for rate in [each.get(title, NO_RATE)]
            ]
            for title in titles
        }


def error_rates_of(detection: Detection, story: Story) -> ErrorRates | None:
    """Rate the labelled scans that the model was not trained on, if it answered for any."""
    if detection.classes.isna().all():
        return None
    from fsdist.analysis.evaluation import evaluate_table

    table, score = detection.table, detection.score
    parts = table.filter(["sensor", f"model{detection.suffix}"]).nunique()
    by = next(iter(parts.index[parts.between(2, _MOST_PARTS)]), None)
    evaluation = evaluate_table(table, by, whole=detection.whole)
    others = {name: rates for name, rates in evaluation.scores.items() if name != score}
    rates = evaluation.scores[score]
    columns = {score if others else f"Each {story.noun}": rates, **others}
    if evaluation.touches and evaluation.rates is rates:
        columns["Whole touches"] = evaluation.touches
    for value, part in evaluation.scores_by.get(score, {}).items():
        columns[f"{value} ({score})" if others else value] = part
    trade_off = None
    if rates.ferrfake.n and rates.ferrlive.n:
        trade_off = {
            "curves": _curves(detection, evaluation),
            "spoofs": rates.ferrfake.n,
            "live": rates.ferrlive.n,
            "errors": [rates.ferrfake.value, rates.ferrlive.value],
            "tallies": [MISSED.for_page(), REFUSED.for_page()] if story.score == score else None,
        }
    return ErrorRates(columns, evaluation.comparisons, evaluation.notes, trade_off)


def _worst_material(rates: Rates) -> str:
    """Name none if there are no errors to tell the materials apart."""
    worst = [
        name for name, rate in rates.apcer_by_material.items() if rate.value == rates.apcer.value
    ]
    return ", ".join(worst) if rates.apcer.value > 0 and worst != [NO_MATERIAL] else ""


def _curves(detection: Detection, evaluation: "Evaluation") -> list[dict[str, Any]]:
    """Beside the model's own curve go those of other models or, with none, of each material."""
    others = dict(evaluation.curves)
    own, label = others.pop(detection.score), detection.score if others else "All spoofs"
    classes = detection.classes.dropna()
    materials = sorted(set(classes.unique()) - {"Live"})
    for material in materials if len(materials) > 1 and not others else ():
        some = classes[classes.isin(["Live", material])]
        scores = detection("liveness")[some.index]
        others[material] = curve_of((some == "Live").to_numpy(), scores.to_numpy(float))
    tones = [*zip(others.items(), cycle(_CURVE_TONES)), ((label, own), "black")]
    return [
        {"label": name, "tone": tone, "points": _points(curve)} for (name, curve), tone in tones
    ]


def _points(curve: Curve) -> list[list[float]]:
    """Leave out the corners that the chart could not tell from the one before."""
    points = np.array([curve.apcer, curve.bpcer]).T
    shares = points.clip(1e-9, 1 - 1e-9)
    cells = np.round(_STEPS_A_LOGIT * np.log(shares / (1 - shares)))
    return points[np.diff(cells, axis=0, prepend=np.inf).any(axis=1)].round(7).tolist()
