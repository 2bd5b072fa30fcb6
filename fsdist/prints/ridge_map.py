"""The direction, period and contrast of the ridges, block by block."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fsdist.compiling import kernel
from fsdist.prints.images import Grey

Floats = NDArray[np.float32]

RIDGE_PPI = 500
BLOCK = 8  # pixels at RIDGE_PPI

LEAST_PERIOD, MOST_PERIOD = 5, 11  # pixels at RIDGE_PPI: 0.25 to 0.56 mm

# A block is touched if its slope is a fair share of the steepest, within these grey levels.
_SHARE_OF_STEEPEST = 0.15
_TOUCHED_SLOPE = (2.0, 6.0)


class RidgeMap(NamedTuple):
    """`smooth` is the print at RIDGE_PPI, and the rest have one value for each block of it."""

    smooth: Floats
    direction: Floats  # along the ridges, in radians from the x axis towards y
    coherence: Floats  # 1 where the ridges are clear, 0 where they have no direction
    period: Floats  # in pixels at RIDGE_PPI
    mean: Floats
    contrast: Floats  # the deviation of the grey level
    touched: NDArray[np.bool_]


def map_ridges(image: Grey) -> RidgeMap:
    """Map a print at RIDGE_PPI, from the moments of its grey levels and their gradients."""
    smooth = blurred(image.astype(np.float32))
    mean, square, x, y, xx, yy, xy = (blurred(moment) for moment in _block_moments(smooth))
    xx, yy, xy = xx - x * x, yy - y * y, xy - x * y  # uneven lighting is no ridge
    contrast = np.sqrt(np.maximum(square - mean**2, 1e-2))
    slope = np.sqrt(np.maximum(xx + yy, 1e-6))
    # Over two pixels, a wave of angular frequency w changes by 2 sin(w) times its deviation.
    frequency = np.arcsin(np.minimum(1, blurred(slope) / blurred(contrast) / 2))
    return RidgeMap(
        smooth=smooth,
        direction=np.arctan2(-2 * xy, yy - xx) / 2,
        coherence=np.hypot(2 * xy, yy - xx) / slope**2,
        period=np.clip(2 * np.pi / blurred(frequency), LEAST_PERIOD, MOST_PERIOD),
        mean=mean,
        contrast=contrast,
        touched=slope > np.clip(_SHARE_OF_STEEPEST * slope.max(), *_TOUCHED_SLOPE),
    )


def blurred(field: NDArray) -> NDArray:
    """Smooth bytes or floats with the 3x3 binomial filter, repeating the border."""
    smooth, line = np.empty_like(field), np.empty(field.shape[1] + 2, np.float32)
    _blur(field, smooth, line, np.float32(0.5 if field.dtype == np.uint8 else 0))
    return smooth


@kernel(fastmath=True)
def _blur(field: NDArray, smooth: NDArray, line: Floats, rounding: np.float32) -> None:
    rows, columns = field.shape
    for y in range(rows):
        above, here, below = field[max(y - 1, 0)], field[y], field[min(y + 1, rows - 1)]
        for x in range(columns):
            line[x + 1] = np.float32(above[x]) + here[x] + here[x] + below[x]
        line[0], line[columns + 1] = line[1], line[columns]
        for x in range(columns):
            total = line[x] + line[x + 1] + line[x + 1] + line[x + 2]
            smooth[y, x] = total * np.float32(1 / 16) + rounding


@kernel(fastmath=True)
def _block_moments(smooth: Floats) -> Floats:
    """Each block's mean of g, g², gx, gy, gx², gy² and gx·gy."""
    rows, columns = smooth.shape
    moments = np.zeros((7, -(-rows // BLOCK), -(-columns // BLOCK)), np.float32)
    for row in range(moments.shape[1]):
        top, bottom = row * BLOCK, min(rows, (row + 1) * BLOCK)
        sums = np.zeros((7, columns), np.float32)
        for y in range(top, bottom):
            above, here, below = smooth[max(y - 1, 0)], smooth[y], smooth[min(y + 1, rows - 1)]
            for x in range(columns):
                sums[0, x] += here[x]
                sums[1, x] += here[x] * here[x]
            for x in range(columns - 2):
                gx, gy = here[x + 2] - here[x], below[x + 1] - above[x + 1]
                sums[2, x + 1] += gx
                sums[3, x + 1] += gy
                sums[4, x + 1] += gx * gx
                sums[5, x + 1] += gy * gy
                sums[6, x + 1] += gx * gy
        for moment in range(7):
            for column in range(moments.shape[2]):
                left, right = column * BLOCK, min(columns, (column + 1) * BLOCK)
                total = 0.0
                for x in range(left, right):
                    total += sums[moment, x]
                moments[moment, row, column] = total / ((bottom - top) * (right - left))
    return moments
