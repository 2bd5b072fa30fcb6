"""How sure each minutia is, from its block's quality and the grey levels around it."""

import numpy as np
from numpy.typing import NDArray

from fsdist.prints.images import Grey
from fsdist.prints.nfiq.blocks import flush_block
from fsdist.prints.nfiq.compiling import kernel
from fsdist.prints.nfiq.minutiae import Minutiae

_RADIUS = 11  # pixels
_IDEAL_MEAN, _IDEAL_DEVIATION = 127, 64

# For each block quality: the least reliability, and how much good grey levels add to it.
_FLOOR = np.array([0.01, 0.05, 0.10, 0.25, 0.50])
_GAIN = np.array([0.00, 0.04, 0.14, 0.24, 0.49])


def reliabilities(minutiae: Minutiae, grey: Grey, quality: NDArray[np.int8]) -> NDArray[np.float64]:
    """Return a number from 0.01 to 0.99 for each minutia."""
    height, width = grey.shape
    level = quality[flush_block(minutiae["y"], height), flush_block(minutiae["x"], width)]
    # Too near the edge both stay zero, and so does the merit.
    mean, mean_square = np.zeros((2, len(minutiae)))
    _measure_surroundings(minutiae, grey, mean, mean_square)
    contrast = np.sqrt(mean_square - mean * mean) / _IDEAL_DEVIATION
    exposure = 1 - abs(mean - _IDEAL_MEAN) / _IDEAL_MEAN
    return _FLOOR[level] + _GAIN[level] * np.minimum(contrast, exposure)


@kernel
def _measure_surroundings(
    minutiae: Minutiae, grey: Grey, mean: NDArray[np.float64], mean_square: NDArray[np.float64]
) -> None:
    height, width = grey.shape
    side = 2 * _RADIUS + 1
    for index in range(len(minutiae)):
        top, left = minutiae[index]["y"] - _RADIUS, minutiae[index]["x"] - _RADIUS
        if top < 0 or left < 0 or top + side > height or left + side > width:
            continue
        total = squares = np.int64(0)
        for y in range(top, top + side):
            for x in range(left, left + side):
                level = np.int64(grey[y, x])
                total += level
                squares += level * level
        mean[index], mean_square[index] = total / (side * side), squares / (side * side)
