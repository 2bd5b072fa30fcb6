"""The inputs that failed, gathered by cause."""

from typing import NamedTuple

import pandas as pd

_MOST_CAUSES = 20
_MOST_EXAMPLES = 10
_PARTICULARS = r"\S*[\d/]\S*"  # the numbers and paths in which reasons with one cause differ


class Cause(NamedTuple):
    scans: int
    examples: dict[str, str]
    """The reasons of the first few scans."""


def causes_of(table: pd.DataFrame) -> list[Cause]:
    """Return the commonest causes first."""
    reasons = table["reason"].dropna()
    causes = reasons.str.replace(_PARTICULARS, "", regex=True)
    return [
        Cause(number, reasons[causes == cause].head(_MOST_EXAMPLES).to_dict())
        for cause, number in causes.value_counts().head(_MOST_CAUSES).items()
    ]
