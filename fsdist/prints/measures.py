"""The nine features of Silva, Marana and Paulino for one print."""

from numpy.typing import ArrayLike

from fsdist.prints.images import as_grey, require_print, resample
from fsdist.prints.nfiq import nfiq
from fsdist.prints.pores.finding import pores_on_ridges
from fsdist.prints.pores.frequency import pore_frequency
from fsdist.prints.ridge_map import RIDGE_PPI, map_ridges
from fsdist.prints.statistics import histogram_statistics
from fsdist.variables.prints import FEATURE_GROUPS, PAPER_FEATURES

__all__ = ["FEATURE_GROUPS", "METHOD_VERSION", "PAPER_FEATURES", "measure_print"]

METHOD_VERSION = 1


def measure_print(image: ArrayLike, ppi: float) -> dict[str, float]:
    """Return `PAPER_FEATURES` by name, or raise ScanError for a blank or tiny image."""
    grey = as_grey(image)
    require_print(grey, ppi)
    standard = resample(grey, ppi, RIDGE_PPI)
    ridges = map_ridges(standard)
    return histogram_statistics(grey) | {
        "nfiq": float(nfiq(standard, RIDGE_PPI)),
        "pore_count": float(len(pores_on_ridges(grey, ppi, ridges))),
        "pore_frequency": pore_frequency(grey, ppi, ridges),
    }
