"""A print on a grid of small cells: where the finger lies, and how its ridges run there."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fsdist.compiling import kernel
from fsdist.errors import ScanError
from fsdist.prints.images import MM_PER_INCH, Grey

Floats = NDArray[np.float32]
Region = NDArray[np.bool_]
"""Some of a print's cells."""

CELL = 4  # pixels each way
_REACH_MM = 0.2  # of one pass of smoothing; two passes span about two ridges
_LEAST_CONTRAST = 2.0  # grey levels
_TOUCH_SHARE_OF_TYPICAL_SLOPE = 0.3
_LEAST_TOUCHED_NEIGHBOURS = 0.8
_LEAST_AREA_MM2 = 4.0


class Cells(NamedTuple):
    """Maps with one value for each cell."""

    touched: Region
    brightness: Floats
    contrast: Floats
    across: Floats
    """The angle from the x axis to the line that crosses the ridges."""


def survey(image: Grey, ppi: float) -> Cells:
    """Find the finger and its ridges. Raise ScanError if too little of it touches the sensor."""
    pixels_per_mm = ppi / MM_PER_INCH
    reach = max(1, round(_REACH_MM * pixels_per_mm / CELL))
    moments = _moments(image)
    mean, square, stretch, shear, slope = (
        box_mean(box_mean(moment, reach), reach) for moment in moments
    )
    # Weighting by itself makes this the slope of the ridges, however much background there is.
    typical = np.sqrt(np.sum(slope**4) / np.maximum(np.sum(slope**2), 1e-6))
    steep = box_mean(moments[-1], reach) > _TOUCH_SHARE_OF_TYPICAL_SLOPE * typical
    touched = box_mean(steep.astype(np.float32), 2 * reach) > _LEAST_TOUCHED_NEIGHBOURS
    touched[[0, -1], :] = touched[:, [0, -1]] = False
    area = area_mm2(touched, ppi)
    if area < _LEAST_AREA_MM2:
        raise ScanError(
            f"the print is too small: {area:.1f} mm² of it can be read, and "
            f"{_LEAST_AREA_MM2:g} are needed. Capture the finger again."
        )
    contrast = np.sqrt(np.maximum(square - mean**2, 0) + _LEAST_CONTRAST**2)
    across = np.arctan2(shear, stretch)
    across /= 2
    return Cells(touched, mean, contrast, across)


def area_mm2(region: Region, ppi: float) -> float:
    return float(region.sum() * (CELL * MM_PER_INCH / ppi) ** 2)


def spread_over(region: Region, most: int) -> NDArray[np.intp]:
    """Return the row and column of at most `most` cells, from all over `region`."""
    places = np.flatnonzero(region)
    chosen = places[np.linspace(0, len(places) - 1, min(len(places), most)).astype(int)]
    return np.stack(np.divmod(chosen, region.shape[1]), axis=1)


@kernel(fastmath=True)
def _moments(image: Grey) -> Floats:
    """Average in each cell: grey, its square, two terms of the structure tensor, and the slope."""
    height, width = image.shape
    moments = np.zeros((5, height // CELL, width // CELL), np.float32)
    sums = np.empty((5, width), np.float32)
    for row in range(height // CELL):
        sums[:] = 0
        for y in range(max(1, row * CELL), min(height - 1, (row + 1) * CELL)):
            above, here, below = image[y - 1], image[y], image[y + 1]
            for x in range(width - 2):
                rising = np.float32(below[x + 2]) - np.float32(above[x])
                falling = np.float32(above[x + 2]) - np.float32(below[x])
                level = np.float32(here[x + 2]) - np.float32(here[x])
                upright = np.float32(below[x + 1]) - np.float32(above[x + 1])
                dx = rising + falling + level + level
                dy = rising - falling + upright + upright
                grey = np.float32(here[x + 1])
                sums[0, x + 1] += grey
                sums[1, x + 1] += grey * grey
                sums[2, x + 1] += dx * dx - dy * dy
                sums[3, x + 1] += (dx + dx) * dy
                sums[4, x + 1] += np.sqrt(dx * dx + dy * dy)
        lines = min(height - 1, (row + 1) * CELL) - max(1, row * CELL)
        for moment in range(5):
            sums[moment, 0], sums[moment, width - 1] = sums[moment, 1], sums[moment, width - 2]
            for column in range(width // CELL):
                total = np.float32(0)
                for x in range(CELL):
                    total += sums[moment, column * CELL + x]
                moments[moment, row, column] = total / (lines * CELL)
    return moments


@kernel
def box_mean(values: Floats, reach: int) -> Floats:
    """Average over squares that reach so far from their centres, repeating the border."""
    rows, columns = values.shape
    means = np.zeros((rows, columns), np.float32)
    line = np.empty(columns + 2 * reach, np.float32)
    for row in range(rows):
        line[:] = 0
        for near in range(row - reach, row + reach + 1):
            other, inner = values[min(max(near, 0), rows - 1)], line[reach:]
            for column in range(columns):
                inner[column] += other[column]
        for step in range(reach):
            line[step], line[reach + columns + step] = line[reach], line[reach + columns - 1]
        for shift in range(2 * reach + 1):
            shifted = line[shift:]
            for column in range(columns):
                means[row, column] += shifted[column]
        for column in range(columns):
            means[row, column] /= np.float32((2 * reach + 1) ** 2)
    return means
