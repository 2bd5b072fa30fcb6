"""What `audit` found, and the pairs of scans that show it."""

from typing import NamedTuple

import pandas as pd

from fsdist.reports.story.outcomes import Count, Outcome
from fsdist.reports.story.wording import some_of

FINDINGS = {
    "copy": Outcome("Copy", "The same capture as another", "orange"),
    "mislabelled": Outcome("Mislabelled", "Filed under another finger's name", "red"),
    "two_names": Outcome("Two names", "One finger under two names", "violet"),
    "unmatched": Outcome("Unmatched", "Like no other, so it cannot be checked", "grey"),
    "none": Outcome("No finding", "Nothing speaks against it", "teal"),
}
IDENTITY = ("subject", "finger", "split", "label")

_SUSPECT = ("copy", "mislabelled", "two_names")
_MOST_PAIRS = 200


class Pair(NamedTuple):
    finding: str
    scan: str
    other: str


class Audit(NamedTuple):
    counts: dict[str, int]
    suspects: Count
    pairs: list[Pair]
    """The findings take turns, each with its most alike pairs first."""
    pairs_left_out: int

    def sentence(self, noun: str) -> str:
        verbs = "seems copied or misnamed", "seem copied or misnamed"
        return some_of(self.suspects, f"audited {noun}", *verbs)


def audit_of(table: pd.DataFrame) -> Audit | None:
    if "finding" not in table or table["finding"].isna().all():
        return None
    found = table["finding"].value_counts()
    counts = {name: int(found[name]) for name in FINDINGS if name in found}
    suspects = table[table["finding"].isin(_SUSPECT)]
    pairs, count = _pairs(suspects, table), Count(len(suspects), int(found.sum()))
    return Audit(counts, count, pairs[:_MOST_PAIRS], len(pairs[_MOST_PAIRS:]))


def _pairs(suspects: pd.DataFrame, table: pd.DataFrame) -> list[Pair]:
    """Show a pair from one end only, and a finger under two names by its best pair."""
    suspects = suspects.reindex(columns=["finding", "finding_with", "finding_score"])
    suspects = suspects.dropna(subset="finding_with")
    suspects = suspects.sort_values("finding_score", ascending=False, kind="stable")
    involved = table.index.intersection(suspects.index.union(suspects["finding_with"].unique()))
    names = table.loc[involved].reindex(columns=["subject", "finger"]).astype("str").fillna("")
    finger_of = (names["subject"] + "/" + names["finger"]).to_dict()
    seen, kept = set(), []
    for scan, finding, other in suspects[["finding", "finding_with"]].itertuples():
        ends = [finger_of.get(end, end) if finding == "two_names" else end for end in (scan, other)]
        if (key := (finding, frozenset(ends))) not in seen:
            seen.add(key)
            kept.append(Pair(finding, scan, other))
    kinds = pd.Series([pair.finding for pair in kept], dtype="str")
    turns = kinds.groupby(kinds).cumcount().sort_values(kind="stable")
    return [kept[place] for place in turns.index]
