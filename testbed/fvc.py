"""The real prints that the matcher is measured on, and its error rate."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fsdist.prints.images import as_grey
from testbed.planted_prints import Print

PPI = {"DB1": 500, "DB2": 569, "DB3": 500, "DB4": 500}


def fvc_prints(data: Path, database: str) -> list[Print]:
    """Read one database of FVC2002 set B: ten fingers, eight times each."""
    paths = sorted(data.glob(f"prints/fvc2002/{database}_B/*.png"))
    return [
        Print(
            f"{database}_{p.stem}",
            f"{database}_{p.stem[:3]}",
            as_grey(Image.open(p)),
            PPI[database],
        )
        for p in paths
    ]


def equal_error_rate(scores: NDArray, mated: NDArray[np.bool_]) -> float:
    """Return the mean of both error rates at the threshold where they are closest."""
    cuts = np.unique(scores)
    missed = np.searchsorted(np.sort(scores[mated]), cuts) / mated.sum()
    false = 1 - np.searchsorted(np.sort(scores[~mated]), cuts) / (~mated).sum()
    closest = np.argmin(np.abs(missed - false))
    return float(missed[closest] + false[closest]) / 2
