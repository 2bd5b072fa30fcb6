"""Counts and shares as sentences."""

import math

import pandas as pd

from fsdist.reports.story.outcomes import Count


def percent(share: float) -> str:
    """Spell a share so that a few among many are neither none nor all. A half rounds up."""
    if math.isnan(share):
        return "\N{EN DASH}"
    if 0 < share < 0.001:
        return "<0.1%"
    return ">99.9%" if 0.999 < share < 1 else f"{math.floor(1000 * share + 0.5) / 10:g}%"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some_of(count: Count, noun: str, one: str, many: str) -> str:
    """Return "3 of 20 scans were", or "None of 20 scans was", with the verb in the right number."""
    some = f"{count.hits:,}" if count.hits else "None"
    return f"{some} of {counted(count.among, noun)} {many if count.hits > 1 else one}"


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
        verb = "is" if pending == 1 else "are"
        sentences.append(f"{counted(pending, noun)} {verb} still pending.")
    return " ".join(sentences)
