"""The order of B-scans, from the numbers in their names or headers."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise
from statistics import median_low

_NUMBER = re.compile(r"([-+\N{MINUS SIGN}]?)(\d+(?:[.,]\d+)?)")
_WHOLE_NUMBER = re.compile(r"([-+\N{MINUS SIGN}]?)(\d+)")
_BEFORE_A_SIGN = "_=([-"
# Fewer numbers than this may be evenly spaced by chance, when the rest are lost.
_LEAST_FOR_A_STEP = 4
_JITTER = Decimal("0.1")  # of a step, for positions that were measured


def name_form(stem: str) -> str:
    """Return what the names of one series share: `y_#um` for `Y_-12.5um`."""
    return "#" if stem.isdecimal() else _NUMBER.sub("#", stem).lower()


def positions(stems: Sequence[str]) -> list[Decimal]:
    """Return the number in each name that counts the B-scans, and not a date or a channel.

    A point is a decimal point unless the numbers fit better without, as 1.9, 1.10 and 1.11 do.
    """
    candidates = []
    for pattern in (_WHOLE_NUMBER, _NUMBER):
        found = [list(pattern.finditer(stem)) for stem in stems]
        if len(set(map(len, found))) == 1:
            candidates += [_signed(column) for column in zip(*found, strict=True)]
        if not any("." in stem or "," in stem for stem in stems):
            break

    def fit(numbers: list[Decimal]) -> tuple:
        ordered = sorted(set(numbers))
        return len(ordered), _first_gap(ordered) is None, ordered[0] - ordered[-1]

    return max(reversed(candidates), key=fit)


def _signed(column: Sequence[re.Match[str]]) -> list[Decimal]:
    """A dash that every name has after a word, as in scan-1, is no minus sign."""
    first = column[0]
    follows_a_word = first.start() and first.string[first.start() - 1] not in _BEFORE_A_SIGN
    are_signs = len({match[1] for match in column}) > 1 or not follows_a_word
    numbers = [Decimal(match[2].replace(",", ".")) for match in column]
    negative = [are_signs and match[1] not in ("", "+") for match in column]
    return [-number if minus else number for number, minus in zip(numbers, negative, strict=True)]


def step_of(ordered: Sequence[Decimal]) -> Decimal:
    """Return the step in which distinct numbers count."""
    steps = [following - number for number, following in pairwise(ordered)]
    if len(ordered) < _LEAST_FOR_A_STEP and _last_digit(ordered) == 1:
        return Decimal(1)
    least = min(steps, default=None)
    return median_low(step for step in steps if step < 2 * least) if least else Decimal(1)


def _last_digit(numbers: Sequence[Decimal]) -> Decimal:
    return Decimal(10) ** min(0, *(int(number.as_tuple().exponent) for number in numbers))


def _first_gap(ordered: Sequence[Decimal]) -> Decimal | None:
    """Steps may differ by rounding, as those of 9.3 do in 0, 9, 19 and 28."""
    if ordered[-1] - ordered[0] == len(ordered) - 1 and _last_digit(ordered) == 1:
        return None
    step = step_of(ordered)
    slack = min(max(_last_digit(ordered), step * _JITTER), step / 2)
    uneven = (a for a, b in pairwise(ordered) if abs(b - a - step) > slack)
    return next((number + step for number in uneven), None)


def numbering_problem(numbered: Sequence[tuple[Decimal, str]]) -> str | None:
    """Say what is wrong with a sorted series of numbers, each with its B-scan's name."""
    for (number, name), (following, next_name) in pairwise(numbered):
        if number == following:
            return (
                f"{name} and {next_name} are both B-scan {number}. "
                "Keep each volume apart, with one image for each B-scan."
            )
    ordered = [number for number, _ in numbered]
    gap = _first_gap(ordered)
    if gap is None:
        return None
    first, last, step = ordered[0], ordered[-1], step_of(ordered)
    found = f"found {first} to {last}" + (f" in steps of {step}" if step != 1 else "")
    more = round((last - first) / step) - len(ordered)
    if more < 0:
        return f"the B-scans are unevenly spaced near {gap} ({found}). Number them 1, 2, 3."
    what, them = (f"and {more} more are", "them") if more else ("is", "it")
    return f"B-scan {gap} {what} missing ({found}). Copy {them} in and ingest again."
