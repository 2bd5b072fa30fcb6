"""Which windows are too flat to hold ridges."""

import numpy as np
from numpy.typing import NDArray

from fsdist.prints.images import Grey
from fsdist.prints.nfiq.blocks import BLOCK, LEVELS, Flags
from fsdist.prints.nfiq.compiling import kernel
from fsdist.prints.nfiq.maps.windows import Windows

_TENTH_OF_A_WINDOW = 58  # pixels
_LEAST_RANGE = 5  # of 64 levels


def low_contrast_windows(windows: Windows) -> Flags:
    """Flag the windows whose 10th and 90th percentiles are under five levels apart."""
    rows, columns = windows.planes.shape[2:]
    histograms = np.zeros((rows * columns, LEVELS), np.uint8)
    _count_levels(windows.planes.reshape(BLOCK * BLOCK, -1), histograms)
    flat = np.empty(windows.total, np.bool_)
    _flag_narrow_ranges(histograms, columns, np.empty(LEVELS, np.int16), flat)
    return flat


@kernel
def _count_levels(planes: Grey, histograms: NDArray[np.uint8]) -> None:
    batch = 128  # cells whose histograms stay in the cache
    for first in range(0, len(histograms), batch):
        counts = histograms[first : first + batch]
        for plane in range(len(planes)):
            levels = planes[plane, first:]
            for cell in range(len(counts)):
                counts[cell, levels[cell]] += 1


@kernel
def _flag_narrow_ranges(
    histograms: NDArray[np.uint8], columns: int, counts: NDArray[np.int16], flat: Flags
) -> None:
    for window in range(len(flat)):
        for level in range(LEVELS):
            counts[level] = 0
        for row in range(1, 4):
            cells = histograms[window + row * columns + 1 :]
            for level in range(LEVELS):
                counts[level] += cells[0, level] + cells[1, level] + cells[2, level]

        dark, darker = -1, 0
        while darker < _TENTH_OF_A_WINDOW:
            dark += 1
            darker += counts[dark]
        light, lighter = LEVELS, 0
        while lighter < _TENTH_OF_A_WINDOW:
            light -= 1
            lighter += counts[light]
        flat[window] = light - dark < _LEAST_RANGE
