"""The error rates of spoof detection and its DET curves, ready to be set on a page."""

from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fsdist.liveness.intervals import NO_RATE, Rate
from fsdist.reports.prints.detection import Detection
from fsdist.reports.prints.story import MISSED, REFUSED
from fsdist.reports.story.outcomes import Story

_MOST_SENSORS = 12
_CURVE_TONES = ("violet", "orange", "blue", "lime", "brown", "red", "sky", "amber")
_STEPS_A_LOGIT = 40  # finer than a pixel of the chart


class ErrorRates(NamedTuple):
    headings: list[str]
    rows: dict[str, list[Rate]]
    """By title: the rate of all scans, of their touches, and of each sensor's."""
    notes: list[str]
    trade_off: dict[str, Any] | None
    """What `det.js` draws, if there are both live and spoof scans."""


def error_rates_of(detection: Detection, whole: pd.DataFrame, story: Story) -> ErrorRates | None:
    """Rate the labelled scans that the model was not trained on, if there are any."""
    table, classes = detection.table, detection.classes
    if classes.isna().all():
        return None
    from fsdist.analysis.evaluation import evaluate_table

    by_sensor = "sensor" in table and 1 < table["sensor"].nunique() <= _MOST_SENSORS
    evaluation = evaluate_table(table, by="sensor" if by_sensor else None)
    touches = {"Whole touches": evaluation.touches} if evaluation.touches else {}
    columns = {f"Each {story.noun}": evaluation.rates, **touches, **evaluation.by}
    titled = [
        {
            name: getattr(rates, name)
            for name in ("accuracy", "ferrlive", "ferrfake", "apcer", "bpcer20", "eer", "no_answer")
        }
        for rates in columns.values()
    ]
    rows = {title: [each.get(title, NO_RATE) for each in titled] for title in titled[0]}
    rates = evaluation.rates
    trade_off = {
        "curves": _curves(detection("liveness"), classes),
        "spoofs": rates.ferrfake.n,
        "live": rates.ferrlive.n,
        "errors": [rates.ferrfake.value, rates.ferrlive.value],
        "tallies": [MISSED.for_page(), REFUSED.for_page()]
        if story.score == detection.score
        else None,
    }
    has_both = rates.ferrfake.n and rates.ferrlive.n
    return ErrorRates(list(columns), rows, evaluation.notes, trade_off if has_both else None)


def _curves(scores: pd.Series, classes: pd.Series) -> list[dict[str, Any]]:
    live, is_spoof = scores[classes == "Live"], classes.str.startswith("Spoof")
    if live.empty or not is_spoof.any():
        return []
    materials = dict(list(scores[is_spoof].groupby(classes)))
    parts = materials.items() if len(materials) > 1 else ()
    curves = [(label, tone, spoofs) for (label, spoofs), tone in zip(parts, cycle(_CURVE_TONES))]
    curves.append(("All spoofs", "black", scores[is_spoof]))
    return [
        {"label": label, "tone": tone, "points": _points(live, spoofs)}
        for label, tone, spoofs in curves
    ]


def _points(live: pd.Series, spoofs: pd.Series) -> list[list[float]]:
    levels = np.unique([-np.inf, *live, *spoofs])
    refused, caught = (
        np.searchsorted(np.sort(each), levels, "right") / len(each) for each in (live, spoofs)
    )
    return _thinned(np.stack([1 - caught, refused], axis=1))


def _thinned(points: np.ndarray) -> list[list[float]]:
    """Leave out the points that the chart could not tell from the one before."""
    shares = points.clip(1e-9, 1 - 1e-9)
    cells = np.round(_STEPS_A_LOGIT * np.log(shares / (1 - shares)))
    return points[np.diff(cells, axis=0, prepend=np.inf).any(axis=1)].round(7).tolist()
