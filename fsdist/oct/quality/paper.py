"""The quality scores of Sousedik and Busch (2014), for one tile.

`relief` is their estimation image (equation 4): candidates less surface, NaN where a column
has no candidate. It is in the paper's voxels of 4.88 µm, so that their constants apply.
"""

import math
from functools import lru_cache

import numpy as np

from fsdist.oct.compiled import Curve, Map, lean_kernel
from fsdist.oct.layers.neighbours import median_3x3

VOXEL_UM = 2500 / 512
RIDGE_DEPTH = 30  # Fd_max
OUTLIER = np.float32(250)
_FLAT = 0.01  # voxels; far under the precision of any candidate
_GAUSSIAN = np.exp(-0.5 * (np.arange(-5, 6) / 7) ** 2)


def estimation_image(depth: Map, surface: Map, voxel_z_um: float) -> Map:
    """Return the print that a layer holds, in the paper's voxels. Equation 4."""
    return (depth - surface) * np.float32(voxel_z_um / VOXEL_UM)


def severe_defect_score(relief: Map) -> float:
    """Score lifting, pressing and strong shaking from 0 (worst) to 100: qs1, equations 5 and 6."""
    rows, _ = _row_moments(np.where(np.abs(relief) <= RIDGE_DEPTH / 2, relief, OUTLIER))
    waves = _smooth_waves(len(rows)) @ (rows - rows[0])
    return 100 - min(100.0, math.sqrt(waves @ waves / len(waves)) / 2)


def slight_shaking_score(relief: Map) -> float:
    """Score stripes along x from 0 (worst) to 100: qs2, equations 7 to 9."""
    known = np.where(np.isnan(relief), OUTLIER, relief)
    cleared = np.where(np.abs(known) <= RIDGE_DEPTH / 2, known, median_3x3(known))
    means, deviations = _row_moments(cleared[:-1] - cleared[1:])
    # A flat row has no deviation. The floor makes it count for nothing if it is level.
    ratios = np.abs(means) / np.maximum(deviations, _FLAT)
    return 100 - min(100.0, 10 * float(ratios * ratios @ ratios) ** (1 / 3))


def mean_distance(relief: Map) -> float:
    """Return the mean distance of the candidates from their surface: d_outer, section 4.3."""
    return float(np.fmax(np.abs(relief), 0).sum() / np.count_nonzero(relief == relief))


def _row_moments(image: Map) -> Curve:
    """Return the mean and the standard deviation of each row."""
    moments = np.empty((2, len(image)))
    _fill_moments(image, moments)
    return moments


@lean_kernel
def _fill_moments(image: Map, moments: Curve) -> None:
    rows, width = image.shape
    for y in range(rows):
        total = squares = 0.0
        for x in range(width):
            total += image[y, x]
        for x in range(width):
            off = image[y, x] - total / width
            squares += off * off
        moments[0, y], moments[1, y] = total / width, math.sqrt(squares / width)


@lru_cache(maxsize=16)
def _smooth_waves(count: int) -> Curve:
    """Return the matrix that smooths a curve with mirrored ends, and takes out its mean."""
    reach = len(_GAUSSIAN) // 2
    folded = np.arange(-reach, count + reach) % (2 * count)
    mirrored = np.eye(count)[np.minimum(folded, 2 * count - 1 - folded)]
    windows = np.lib.stride_tricks.sliding_window_view(mirrored, len(_GAUSSIAN), axis=0)
    smoothing = windows @ (_GAUSSIAN / _GAUSSIAN.sum())
    return smoothing - smoothing.mean(axis=0)
