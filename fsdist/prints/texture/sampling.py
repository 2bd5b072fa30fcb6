"""Grey levels around many pixels, read on a grid that is turned to each pixel's ridge."""

import math

import numpy as np
from numpy.typing import NDArray

from fsdist.compiling import kernel
from fsdist.prints.texture.cells import CELL, Floats


def softened(image: Floats, passes: int) -> Floats:
    """Blur with a 3x3 binomial. Each pass trims one pixel from every side."""
    for _ in range(passes):
        image = image[1:] + image[:-1]
        image = image[1:] + image[:-1]
        image = image[:, 1:] + image[:, :-1]
        image = (image[:, 1:] + image[:, :-1]) * np.float32(1 / 16)
    return image


@kernel(fastmath=True)
def sample(
    image: Floats, corners: NDArray[np.int64], angles: Floats, offsets: NDArray[np.float64]
) -> Floats:
    """Return a row for each offset (v, u), and a column for each pixel of each cell.

    `corners` are the cells' first pixels as (y, x), and u runs at a cell's angle to the x axis.
    All pixels of a cell share their weights of interpolation. The caller pads the image.
    """
    grey = image.ravel()
    width = np.uint64(image.shape[1])
    one = np.uint64(1)  # unsigned indices spare numba a test for negative ones
    cosines, sines = np.cos(angles), np.sin(angles)
    samples = np.empty((len(offsets), len(corners) * CELL * CELL), np.float32)
    for index in range(len(offsets)):
        v, u = offsets[index, 0], offsets[index, 1]
        row = samples[index]
        for cell in range(len(corners)):
            y = corners[cell, 0] + u * sines[cell] + v * cosines[cell]
            x = corners[cell, 1] + u * cosines[cell] - v * sines[cell]
            top, left = math.floor(y), math.floor(x)
            down, right = np.float32(y - top), np.float32(x - left)
            first = np.uint64(top) * width + np.uint64(left)
            for column in range(CELL):
                at = first + np.uint64(column)
                upper = grey[at] + right * (grey[at + one] - grey[at])
                for line in range(CELL):
                    at += width
                    lower = grey[at] + right * (grey[at + one] - grey[at])
                    row[np.uint64((cell * CELL + line) * CELL + column)] = upper + down * (
                        lower - upper
                    )
                    upper = lower
    return samples
