"""The quality scores of Sousedik and Busch (2014), for one tile.

`relief` is their estimation image (equation 4): candidates less surface, NaN where a column
has no candidate. It is in the paper's voxels of 4.88 µm, so that their constants apply.
"""

import numpy as np

from fsdist.oct.compiled import Curve, Map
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
    rows = np.where(np.abs(relief) <= RIDGE_DEPTH / 2, relief, OUTLIER).mean(axis=1, dtype=float)
    return 100 - min(100.0, float(_smooth_along_y(rows).std()) / 2)


def slight_shaking_score(relief: Map) -> float:
    """Score stripes along x from 0 (worst) to 100: qs2, equations 7 to 9."""
    known = np.where(np.isnan(relief), OUTLIER, relief)
    cleared = np.where(np.abs(known) <= RIDGE_DEPTH / 2, known, median_3x3(known))
    steps = np.subtract(cleared[:-1], cleared[1:], dtype=float)
    # A flat row has no deviation. The floor makes it count for nothing if it is level.
    ratios = np.abs(steps.mean(axis=1)) / np.maximum(steps.std(axis=1), _FLAT)
    return 100 - min(100.0, 10 * float((ratios**3).sum()) ** (1 / 3))


def mean_distance(relief: Map) -> float:
    """Return the mean distance of the candidates from their surface: d_outer, section 4.3."""
    return float(np.abs(relief[~np.isnan(relief)]).mean())


def _smooth_along_y(rows: Curve) -> Curve:
    reach, count = len(_GAUSSIAN) // 2, len(rows)
    folded = np.arange(-reach, count + reach) % (2 * count)
    mirrored = rows[np.minimum(folded, 2 * count - 1 - folded)]
    return np.convolve(mirrored, _GAUSSIAN / _GAUSSIAN.sum(), "valid")
