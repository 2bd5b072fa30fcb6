"""What became of each scan, and the figures that are made of that.

Every count and share in a report is a `Tally` of outcomes. The page's scripts get these very
definitions, and only count again when the reader moves the threshold.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd


class Group(NamedTuple):
    """The scans with any of some outcomes, which a share is taken of."""

    noun: str
    outcomes: Sequence[str]


class Outcome(NamedTuple):
    label: str
    meaning: str
    tone: str
    """A colour of the style sheet."""
    among: Group | None = None
    """What its share is taken of. By default, all inputs."""
    passing: str | None = None
    """The outcome if the scan's score passes the reader's threshold. None if it has no score."""
    failing: str | None = None
    advice: str = ""


class Tally(NamedTuple):
    """The scans with one of the outcomes `hits`, as a share of the group `among`."""

    label: str
    hits: Sequence[str]
    among: Group

    def over(self, outcomes: pd.Series) -> "Count":
        return Count(
            *(int(outcomes.isin(names).sum()) for names in (self.hits, self.among.outcomes))
        )

    def for_page(self) -> dict[str, Any]:
        noun, among = self.among
        return {"label": self.label, "hits": self.hits, "among": among, "whole": noun}


class Count(NamedTuple):
    hits: int
    among: int

    @property
    def share(self) -> float:
        return self.hits / self.among if self.among else float("nan")


class Gallery(NamedTuple):
    id: str
    title: str
    help: str
    outcomes: Sequence[str]
    is_ranked: bool = False
    """Whether the scans farthest from the threshold come first, and get most of the pictures."""


class Story(NamedTuple):
    """All that differs between a report on volumes and one on prints."""

    title: str
    noun: str
    headline: str
    lead: str
    outcomes: pd.Series
    meanings: dict[str, Outcome]
    score: str
    """The column that the reader's threshold cuts."""
    score_title: str
    pass_mark: float
    pass_mark_passes: bool
    passing: Tally
    lanes: pd.Series
    """The scores are drawn in one lane for each category of this."""
    tallies: list[Tally]
    """The first is the one to worry about."""
    galleries: list[Gallery]
    first_columns: list[str]
    limits: dict[str, dict[str, float]]
    """The `least` and `most` that the verdict allows in a column."""
    alternatives: list[list[str]]
    """Sets of columns, of which one within its limit is enough."""
    settings: dict[str, Any]
    mark_meaning: str

    def tally_of(self, name: str) -> Tally:
        outcome = self.meanings[name]
        return Tally(outcome.label, [name], outcome.among or Group("input", list(self.meanings)))


UNJUDGED = {
    "pending": Outcome("Pending", "Ingested, and not yet looked at", "grey"),
    "failed": Outcome("Failed", "Could not be read or measured", "black"),
}


def simulated_count(table: pd.DataFrame) -> int:
    """Count the scans whose metadata says, as the simulators' tables do, that they are made up."""
    if "simulated" not in table:
        return 0
    return int(table["simulated"].astype("str").str.lower().isin(["true", "yes", "1", "1.0"]).sum())
