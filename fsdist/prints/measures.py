"""The nine features of Silva, Marana and Paulino for one print."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fsdist.measure import Measure
from fsdist.prints.images import as_grey, require_print, resample
from fsdist.prints.nfiq import nfiq
from fsdist.prints.pores.finding import pores_on_ridges
from fsdist.prints.pores.frequency import pore_frequency
from fsdist.prints.ridge_map import RIDGE_PPI, map_ridges
from fsdist.prints.statistics import histogram_statistics
from fsdist.variables.prints import FEATURE_GROUPS, PAPER_FEATURES, VARIABLES

__all__ = ["FEATURES", "FEATURE_GROUPS", "METHOD_VERSION", "PAPER_FEATURES", "measure_print"]

METHOD_VERSION = 1


def measure_print(image: ArrayLike, ppi: float) -> dict[str, float]:
    """Return `PAPER_FEATURES` by name, or raise ScanError for a blank or tiny image."""
    found = _features(image, ppi)
    return {name: found[name] for name in PAPER_FEATURES}


def _features(image: ArrayLike, ppi: float) -> dict[str, Any]:
    grey = as_grey(image)
    require_print(grey, ppi)
    standard = resample(grey, ppi, RIDGE_PPI)
    ridges = map_ridges(standard)
    pores = pores_on_ridges(grey, ppi, ridges)
    return histogram_statistics(grey) | {
        "nfiq": float(nfiq(standard, RIDGE_PPI)),
        "pore_count": float(len(pores)),
        "pore_frequency": pore_frequency(grey, ppi, ridges),
        "pore_places": np.asarray(pores, np.float32),
    }


FEATURES = Measure(
    "features", _features, version=METHOD_VERSION, kind="prints", variables=VARIABLES
)
