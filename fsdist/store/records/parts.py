"""Ranges of names, in which a large store is worked through so that memory stays flat."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import pandas as pd

PART_ROWS = (
    16_384  # a table of this many takes little beside the libraries, and hides their overhead
)
_SAMPLES_IN_A_PART = 64

Samples = list[tuple[str, int]]
"""Some names, each with how many it stands for."""


class Part(NamedTuple):
    """The names from `start` up to `stop`. By default, all."""

    start: str = ""
    stop: str | None = None

    @classmethod
    def around(cls, scans: pd.Index) -> "Part":
        return cls(scans.min(), scans.max() + "\0") if len(scans) else cls("", "")

    def overlaps(self, other: "Part") -> bool:
        return all(a.stop is None or b.start < a.stop for a, b in ((self, other), (other, self)))

    def of(self, rows: pd.DataFrame) -> pd.DataFrame:
        if self.start:
            rows = rows[rows.index >= self.start]
        return rows if self.stop is None else rows[rows.index < self.stop]


WHOLE = Part()


def sample_step() -> int:
    return max(1, PART_ROWS // _SAMPLES_IN_A_PART)


def samples_of(scans: pd.Index) -> Samples:
    step = sample_step()
    names = scans.sort_values()[::step].tolist()
    return [(name, min(step, len(scans) - place * step)) for place, name in enumerate(names)]


def parts_for(samples: Iterable[tuple[str, int]]) -> list[Part]:
    """Cover all names with parts that each hold about `PART_ROWS` of those sampled."""
    starts, held = [""], 0
    for name, count in sorted(samples):
        if held >= PART_ROWS and name > starts[-1]:
            starts.append(name)
            held = 0
        held += count
    return [*(Part(*ends) for ends in pairwise(starts)), Part(starts[-1])]
