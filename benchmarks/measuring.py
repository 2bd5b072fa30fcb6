"""What every benchmark shares."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


class Figure(NamedTuple):
    """One measured figure. `data` says whether it was real or simulated."""

    what: str
    measured: str
    target: str = ""
    data: str = ""


def real_data() -> Path | None:
    folder = os.environ.get("FSDIST_TEST_DATA")
    return Path(folder).resolve() if folder else None


def least_seconds(
    *calls: Callable[[], object], runs: int = 7, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """Time each call. They take turns, so that a busy machine slows all of them alike."""
    least = [float("inf")] * len(calls)
    for _ in range(runs):
        for index, call in enumerate(calls):
            start = clock()
            call()
            least[index] = min(least[index], clock() - start)
    return least
