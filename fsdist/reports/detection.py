"""The error rates and the studies of spoof detection, ready to be set on a page."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from fsdist.errors import FsdistError
from fsdist.reports.print_story import classes_of
from fsdist.variables.prints import PAPER_FEATURES

if TYPE_CHECKING:
    from fsdist.liveness.rates import Rates

QUICK_STUDY_PRINTS = 1000

_MOST_SENSORS = 12
_QUESTIONS = {
    "features": "Which features matter?",
    "resolution": "Does resolution matter?",
    "pressure": "Does pressure matter?",
    "time": "Does time on the sensor matter?",
    "first-frame": "Is the first frame worth keeping?",
    "classifiers": "Which classifier is best?",
    "materials": "Is an unseen material caught?",
    "touches": "Does a whole touch tell more?",
}


class ErrorRates(NamedTuple):
    columns: list[tuple[str, "Rates"]]
    """Of all scans, of their touches, and of each sensor's."""
    notes: list[str]


class Studies(NamedTuple):
    panels: dict[str, list[dict[str, Any]]]
    """The conditions that answer each question, with their accuracy."""
    least: float
    """Where the axis of accuracy starts."""
    notes: list[str]


def error_rates_of(table: pd.DataFrame) -> ErrorRates | None:
    """Rate the labelled scans that the model was not trained on, if there are any."""
    if classes_of(table).isna().all():
        return None
    from fsdist.analysis.evaluation import evaluate_table

    by_sensor = "sensor" in table and 1 < table["sensor"].nunique() <= _MOST_SENSORS
    evaluation = evaluate_table(table, by="sensor" if by_sensor else None)
    touches = [("Whole touches", evaluation.touches)] if evaluation.touches else []
    columns = [("Each scan", evaluation.rates), *touches, *evaluation.by.items()]
    return ErrorRates(columns, evaluation.notes)


def studies_of(table: pd.DataFrame, wanted: bool | None) -> Studies | None:
    """Run the studies that the metadata allows: if `wanted`, or by default if they are quick."""
    labelled = table[table["label"].isin(["live", "spoof"])]
    if wanted is False or labelled["label"].nunique() < 2:
        return None
    if labelled[list(PAPER_FEATURES)].isna().all(axis=None):
        return Studies({}, 0, ["The studies need the nine features: run `fsdist features` first."])
    if wanted is None and len(labelled) > QUICK_STUDY_PRINTS:
        note = (
            f"On more than {QUICK_STUDY_PRINTS:,} prints the studies take a while, so they were "
            "left out. `fsdist report --studies` includes them."
        )
        return Studies({}, 0, [note])
    from fsdist.analysis.studies.prints.running import run_studies

    try:
        results = run_studies(labelled)
    except FsdistError as error:
        return Studies({}, 0, [str(error)])
    rows = results.table.dropna(subset="accuracy")
    panels = {
        _QUESTIONS.get(study, study): _with_cohorts(part).to_dict("records")
        for study, part in rows.groupby("study", sort=False)
    }
    skipped = [f"Left out, {study}: {why}" for study, why in results.skipped.items()]
    least = np.floor(10 * rows["accuracy_low"].to_numpy(float).min(initial=0.8)) / 10
    return Studies(panels, float(least), [*results.notes, *skipped])


def _with_cohorts(rows: pd.DataFrame) -> pd.DataFrame:
    """Name each row's sensor and resolution, if they differ between rows."""
    cohorts = (rows["sensor"] + rows["ppi"].map(" {:g} ppi".format)).str.strip()
    return rows.assign(cohort=cohorts if cohorts.nunique() > 1 else "")
