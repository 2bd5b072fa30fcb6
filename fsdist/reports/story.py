"""What a report says of a store, and the settings by which its scripts go on from there."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from fsdist.reports.outcomes import Outcome


class Tally(NamedTuple):
    """The scans with one of the outcomes `hits`, as a share of those with one of `among`."""

    label: str
    hits: Sequence[str]
    among: Sequence[str]


class Story(NamedTuple):
    title: str
    headline: str
    lead: str
    outcomes: pd.Series
    meanings: dict[str, Outcome]
    score: str
    """The column that the reader's threshold cuts."""
    pass_mark: float
    pass_mark_passes: bool
    pass_word: str
    lanes: pd.Series
    """The scores are drawn in one lane for each value of this."""
    lane_order: list[str]
    tallies: list[Tally]
    """The first is the one to worry about."""
    first_columns: list[str]
    limits: dict[str, float]
    floors: list[str]
    """The columns whose limit is the least value allowed, not the greatest."""
    settings: dict[str, Any]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some_of(number: int, total: int, noun: str, one: str, many: str) -> str:
    """Return "3 of 20 scans were", or "None of 20 scans was", with the verb in the right number."""
    some = f"{number:,}" if number else "None"
    return f"{some} of {counted(total, noun)} {many if number > 1 else one}"


def without_results(outcomes: pd.Series, noun: str, done: str, command: str) -> tuple[str, str]:
    """Return the headline and lead for a store in which nothing has been judged."""
    if outcomes.empty:
        return f"There are no {noun}s", "Add some with `fsdist ingest`."
    if (outcomes == "failed").all():
        return f"Every {noun} failed", "The causes are listed below."
    stored = int((outcomes != "failed").sum())
    return f"{counted(stored, noun)}, not yet {done}", f"Run {command}. {unjudged(outcomes, noun)}"


def unjudged(outcomes: pd.Series, noun: str) -> str:
    """Say how many scans the headline does not count."""
    failed, pending = (int((outcomes == name).sum()) for name in ("failed", "pending"))
    sentences = [f"{counted(failed, 'input')} failed."] if failed else []
    if 0 < pending < len(outcomes) - failed:
        sentences.append(
            f"{counted(pending, noun)} {'is' if pending == 1 else 'are'} still pending."
        )
    return " ".join(sentences)
