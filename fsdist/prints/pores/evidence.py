"""What speaks for each peak of the pore filter being a pore."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fsdist.compiling import kernel
from fsdist.prints.images import Grey
from fsdist.prints.ridge_map import BLOCK, RIDGE_PPI, Floats, RidgeMap

Points = NDArray[np.int64]

# Distances from the peak, in ridge periods.
_WALL = (0.14, 0.21, 0.28, 0.35, 0.42)
_STRETCH = (0.0, 0.15, -0.15, 0.3, -0.3, 0.45, -0.45, 0.6, -0.6, 0.75, -0.75)
_VALLEY = 0.5

_DIAGONAL = math.sqrt(0.5)


class Evidence(NamedTuple):
    """One value for each peak, in units of the local contrast. More is more like a pore."""

    flanks: NDArray  # how dark the ridge is just before and after the peak, on the paler side
    enclosure: NDArray  # how far the peak rises over its weakest wall
    ridge: NDArray  # how dark the line through the peak is
    valleys: NDArray  # how light the lines half a period to each side are


def gather_evidence(grey: Grey, ppi: float, ridges: RidgeMap, peaks: Points) -> Evidence:
    # Directions are interpolated as doubled angles, since half a turn changes nothing.
    cos, sin = (ridges.coherence * part(2 * ridges.direction) for part in (np.cos, np.sin))
    blocks = np.stack([cos, sin, ridges.period * (ppi / RIDGE_PPI), ridges.mean, ridges.contrast])
    cos, sin, period, mean, contrast = _interpolated(blocks, peaks, BLOCK * ppi / RIDGE_PPI)
    angle = np.arctan2(sin, cos) / 2
    peak, flank, wall, ridge, valley = _levels(
        grey, peaks, period * np.sin(angle), period * np.cos(angle)
    )
    return Evidence(*np.array([mean - flank, peak - wall, mean - ridge, valley - mean]) / contrast)


@kernel(fastmath=True)
def _interpolated(blocks: Floats, points: Points, block: float) -> Floats:
    """Read each map bilinearly between the centres of its blocks."""
    values = np.empty((len(blocks), len(points)), np.float32)
    last_row, last_column = blocks.shape[1] - 1, blocks.shape[2] - 1
    for index in range(len(points)):
        y = min(max((points[index, 0] + 0.5) / block - 0.5, 0), last_row)
        x = min(max((points[index, 1] + 0.5) / block - 0.5, 0), last_column)
        top, left = int(y), int(x)
        bottom, right = min(top + 1, last_row), min(left + 1, last_column)
        down, over = y - top, x - left
        for layer in range(len(blocks)):
            upper = (1 - over) * blocks[layer, top, left] + over * blocks[layer, top, right]
            lower = (1 - over) * blocks[layer, bottom, left] + over * blocks[layer, bottom, right]
            values[layer, index] = (1 - down) * upper + down * lower
    return values


@kernel(fastmath=True)
def _levels(grey: Grey, peaks: Points, along_y: Floats, along_x: Floats) -> Floats:
    """The grey levels round each peak. `along` is one period along its ridge."""
    levels = np.empty((5, len(peaks)), np.float32)
    for index in range(len(peaks)):
        y, x = peaks[index, 0] + 0.5, peaks[index, 1] + 0.5
        dy, dx = float(along_y[index]), float(along_x[index])
        flank = wall = 0.0
        ray_y, ray_x = dy, dx
        for ray in range(8):
            darkest = 255.0
            for reach in _WALL:
                darkest = min(darkest, _level(grey, y + reach * ray_y, x + reach * ray_x))
            wall = max(wall, darkest)
            if ray % 4 == 0:
                flank = max(flank, darkest)
            ray_y, ray_x = _DIAGONAL * (ray_y + ray_x), _DIAGONAL * (ray_x - ray_y)
        ridge = valley = 0.0
        for reach in _STRETCH:
            line_y, line_x = y + reach * dy, x + reach * dx
            ridge += _level(grey, line_y, line_x)
            valley += _level(grey, line_y + _VALLEY * dx, line_x - _VALLEY * dy)
            valley += _level(grey, line_y - _VALLEY * dx, line_x + _VALLEY * dy)
        levels[0, index] = _level(grey, y, x)
        levels[1, index] = flank
        levels[2, index] = wall
        levels[3, index] = ridge / len(_STRETCH)
        levels[4, index] = valley / (2 * len(_STRETCH))
    return levels


@kernel(fastmath=True)
def _level(grey: Grey, y: float, x: float) -> float:
    row, column = min(max(int(y), 0), grey.shape[0] - 1), min(max(int(x), 0), grey.shape[1] - 1)
    return float(grey[np.uint64(row), np.uint64(column)])
