"""What became of each scan, in one word, and what a moved threshold would make of it."""

from typing import NamedTuple

import numpy as np
import pandas as pd


class Outcome(NamedTuple):
    label: str
    meaning: str
    tone: str
    """A colour of the style sheet."""
    passing: str | None = None
    """The outcome if the scan's score passes the reader's threshold. None if it has no score."""
    failing: str | None = None


def _defect(name: str, label: str, meaning: str, tone: str) -> dict[str, Outcome]:
    return {name: Outcome(label, meaning, tone, "let_through", name)}


_UNJUDGED = {
    "pending": Outcome("Pending", "Ingested, and not yet looked at", "grey"),
    "failed": Outcome("Failed", "Could not be read or measured", "black"),
}

OF_VOLUMES = {
    "none": Outcome("No defect", "Accepted as it is", "teal", "none", "low_quality"),
    "tremor": Outcome("Tremor", "Accepted, with a slight tremor", "lime", "tremor", "low_quality"),
    "let_through": Outcome("Let through", "Accepted at this threshold only", "sky"),
    "low_quality": Outcome("Low quality", "Dropped at this threshold only", "amber"),
    **_defect("no_finger", "No finger", "Dropped: hardly any skin", "violet"),
    **_defect("lifted", "Lifted", "Dropped: the finger left early", "orange"),
    **_defect("shaken", "Shaken", "Dropped: it shook or slipped", "red"),
    **_defect("pressed", "Pressed", "Dropped: skin in the dead zone", "blue"),
    "too_small": Outcome("Too small", "Dropped: too small to judge", "brown"),
    **_UNJUDGED,
}
ACCEPTED = ("none", "tremor", "let_through")
DROPPED = ("low_quality", "no_finger", "lifted", "shaken", "pressed", "too_small")

_IS_LIVE, _IS_SPOOF = ("true_live", "false_spoof"), ("false_live", "true_spoof")
_UNLABELLED = ("live", "spoof")
OF_PRINTS = {
    "true_live": Outcome("Live, accepted", "A live finger, called live", "teal", *_IS_LIVE),
    "true_spoof": Outcome("Spoof, caught", "A spoof, called a spoof", "violet", *_IS_SPOOF),
    "false_live": Outcome("Spoof, missed", "A spoof, called live", "red", *_IS_SPOOF),
    "false_spoof": Outcome("Live, refused", "A live finger, called a spoof", "amber", *_IS_LIVE),
    "live": Outcome("Called live", "No label says if that is right", "lime", *_UNLABELLED),
    "spoof": Outcome("Called spoof", "No label says if that is right", "orange", *_UNLABELLED),
    "trained_on": Outcome("Trained on", "The model saw it, so no rate counts it", "grey"),
    "measured": Outcome("Measured", "Has features, and no liveness yet", "sky"),
    **_UNJUDGED,
}
RIGHT, WRONG = ("true_live", "true_spoof"), ("false_live", "false_spoof")


def volume_outcomes(table: pd.DataFrame) -> pd.Series:
    return table["defect"].fillna("pending").mask(table["status"] == "failed", "failed")


def print_outcomes(table: pd.DataFrame) -> pd.Series:
    label, called = table["label"], table["prediction"]
    first_that_applies = {
        "failed": table["status"] == "failed",
        "pending": table["status"] == "pending",
        "measured": called.isna(),
        "trained_on": was_trained_on(table),
        "true_live": (label == "live") & (called == "live"),
        "true_spoof": (label == "spoof") & (called == "spoof"),
        "false_live": label == "spoof",
        "false_spoof": label == "live",
        "live": called == "live",
    }
    names = np.select(list(first_that_applies.values()), list(first_that_applies), "spoof")
    return pd.Series(names, table.index, dtype="str")


def was_trained_on(table: pd.DataFrame) -> pd.Series:
    return pd.Series(table.get("trained_on", False), table.index, dtype=bool)


def simulated_count(table: pd.DataFrame) -> int:
    """Count the scans whose metadata says, as the simulators' tables do, that they are made up."""
    if "simulated" not in table:
        return 0
    return int(table["simulated"].astype("str").str.lower().isin(["true", "yes", "1.0"]).sum())
