"""Grey levels around many pixels, read on a grid that is turned to each pixel's ridge."""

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


@kernel
def strips_of(image: Floats) -> Floats:
    """Return (x, y, column): the strip of `CELL` columns that starts at each x.

    Any square of a cell's size is then one run of memory, which the processor reads at once.
    """
    height, width = image.shape
    strips = np.empty((width - CELL + 1, height, CELL), np.float32)
    for top in range(0, height, 16):  # a few rows at a time stay in the cache
        for x in range(len(strips)):
            for y in range(top, min(height, top + 16)):
                for column in range(CELL):
                    # Unsigned indices spare numba a test for negative ones.
                    strips[np.uint64(x), np.uint64(y), column] = image[
                        np.uint64(y), np.uint64(x + column)
                    ]
    return strips


@kernel(fastmath={"contract"})
def sample(
    strips: Floats, corners: NDArray[np.int64], angles: Floats, offsets: NDArray[np.float64]
) -> Floats:
    """Return a row for each offset (v, u), and a column for each pixel of each cell.

    `corners` are the cells' first pixels as (y, x), and u runs at a cell's angle to the x axis.
    All pixels of a cell share their weights of interpolation. The caller pads the image.
    """
    grey, count = strips.ravel(), len(corners)
    below = np.uint64(strips.shape[2])
    beside, pixels = np.uint64(strips.shape[1]) * below, below * below
    samples = np.empty((len(offsets), count * CELL * CELL), np.float32)
    firsts = np.empty(count, np.int32)
    cosines, sines, downs, rights = np.empty((4, count), np.float32)
    ys, xs = np.empty((2, count))
    for cell in range(count):
        cosines[cell], sines[cell] = np.cos(angles[cell]), np.sin(angles[cell])
        ys[cell], xs[cell] = corners[cell, 0], corners[cell, 1]
    for index in range(len(offsets)):
        v, u = offsets[index, 0], offsets[index, 1]
        for cell in range(count):
            y = ys[cell] + u * sines[cell] + v * cosines[cell]
            x = xs[cell] + u * cosines[cell] - v * sines[cell]
            top, left = np.floor(y), np.floor(x)
            downs[cell], rights[cell] = y - top, x - left
            firsts[cell] = np.int32(left * beside + top * below)
        for cell in range(count):
            first, down, right = np.uint64(firsts[cell]), downs[cell], rights[cell]
            for pixel in range(pixels):
                at = first + pixel
                upper = grey[at] + right * (grey[at + beside] - grey[at])
                lower, step = grey[at + below], grey[at + below + beside] - grey[at + below]
                # Saved models score to the bit only if the last row rounds in this order.
                early = upper if pixel + below >= pixels else np.float32(0)
                rise = (lower - early) + right * step - (upper - early)
                samples[index, np.uint64(cell) * pixels + pixel] = upper + down * rise
    return samples
