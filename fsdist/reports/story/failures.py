"""The inputs that failed or were declined, gathered by cause."""

from typing import NamedTuple

import pandas as pd

_MOST_CAUSES = 20
_MOST_EXAMPLES = 10
# What differs between reasons with one cause: quotations, and words with a digit or a slash.
_PARTICULARS = r"""(^|\s)b?('[^']*'|"[^"]*")|\S*[\d/\\]\S*|\S+\.[A-Za-z]{2,5}\b\S*"""
_AROUND_A_NAME = (" {}.", " {}:", " {}/", "/{}.", "/{}:", "'{}'")


class Cause(NamedTuple):
    summary: str
    scans: pd.Index
    examples: dict[str, str]
    """The reasons of the first few scans."""


def causes_of(reasons: pd.Series) -> list[Cause]:
    """Return the commonest causes first. The rarest share one entry, so none is left out."""
    reasons = reasons.dropna()
    nameless = pd.Series(map(_without_name, reasons.index, reasons), reasons.index, dtype="str")
    kinds = nameless.str.replace(_PARTICULARS, "", regex=True).str.replace(r"\W+", " ", regex=True)
    common = kinds.value_counts().index
    causes = [_cause(reasons[kinds == kind]) for kind in common[:_MOST_CAUSES]]
    if len(rare := common[_MOST_CAUSES:]):
        others = _cause(reasons[kinds.isin(rare)])
        causes.append(others._replace(summary="Other causes"))
    return causes


def cause_numbers(causes: list[Cause], scans: pd.Index) -> pd.Series:
    """Give each scan the place of its cause, or NaN."""
    numbers = pd.Series(float("nan"), scans)
    for number, cause in enumerate(causes):
        numbers[cause.scans] = number
    return numbers


def _cause(reasons: pd.Series) -> Cause:
    return Cause(reasons.iloc[0], reasons.index, reasons.head(_MOST_EXAMPLES).to_dict())


def _without_name(scan: str, reason: str) -> str:
    """Leave a slash for the scan's own file, whose name may have spaces and no digit."""
    for name in (scan, scan.rpartition("/")[2]):
        for form in _AROUND_A_NAME:
            reason = reason.replace(form.format(name), " /")
    return reason
