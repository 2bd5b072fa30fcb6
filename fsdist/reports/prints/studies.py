"""The studies of spoof detection, ready to be set on a page."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fsdist.errors import FsdistError
from fsdist.store.views.contents import Contents
from fsdist.variables.prints import PAPER_FEATURES

_LEAST_AXIS_SPAN = 0.2  # so that a point or two of difference look as small as they are
_OFFER = "which features, pressures and classifiers do best, and if unseen materials are caught."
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


class Condition(NamedTuple):
    name: str
    cohort: str
    value: float
    low: float
    high: float


class Question(NamedTuple):
    question: str
    measure: str
    conditions: list[Condition]

    @property
    def least(self) -> float:
        """Where the axis starts."""
        lowest = min(1 - _LEAST_AXIS_SPAN, *(condition.low for condition in self.conditions))
        return float(np.floor(10 * lowest) / 10)


class Studies(NamedTuple):
    panels: list[Question]
    notes: list[str]


def studies_of(contents: Contents, table: pd.DataFrame, wanted: bool | None) -> Studies | None:
    """Run the studies that the metadata allows: if `wanted`. With None, only offer them."""
    if contents.store.kind != "prints":
        return None
    labelled = table[table["label"].isin(["live", "spoof"])]
    if wanted is False or labelled["label"].nunique() < 2:
        return None
    if labelled[list(PAPER_FEATURES)].isna().all(axis=None):
        return Studies([], ["The studies need the nine features: run `fsdist features` first."])
    if wanted is None:
        return Studies([], ["`fsdist report --studies` trains and tests anew, to show " + _OFFER])
    from fsdist.analysis.studies.prints.running import run_studies

    try:
        # By the digests they know copies of one image.
        results = run_studies(labelled.assign(_digest=contents.catalog["_digest"]))
    except FsdistError as error:
        return Studies([], [str(error)])
    rows = results.table.dropna(subset="accuracy")
    panels = [_question(study, part) for study, part in rows.groupby("study", sort=False)]
    skipped = [f"Left out, {study}: {why}" for study, why in results.skipped.items()]
    return Studies([panel for panel in panels if panel.conditions], [*results.notes, *skipped])


def _question(study: str, rows: pd.DataFrame) -> Question:
    """An accuracy would be mostly that of the live prints, where one material is asked about."""
    measure, shares = "accuracy", rows[["accuracy", "accuracy_low", "accuracy_high"]]
    if study == "materials":
        measure = "share of its spoofs caught"
        shares = 1 - rows[["ferrfake", "ferrfake_high", "ferrfake_low"]]
    cohorts = (rows["sensor"] + rows["ppi"].map(" {:g} ppi".format)).str.strip()
    is_pooled = cohorts.nunique() > 1
    conditions = [
        Condition(rows.at[row, "condition"], cohorts[row] if is_pooled else "", *bounds)
        for row, *bounds in shares.dropna().itertuples()
    ]
    return Question(_QUESTIONS.get(study, study), measure, conditions)
