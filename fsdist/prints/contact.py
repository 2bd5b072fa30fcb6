"""Whether anything touched the sensor."""

import numpy as np
from numpy.typing import NDArray

from fsdist.compiling import kernel

# A patch is 24x24 samples at about 500 ppi: between two and three ridges wide.
_PATCH = 24
_LEAST_PATCHES = 4

# Ridges count if they are clean, strong or bold. Swings are in grey levels.
_CLEAN_SWING, _CLEAN_COHERENCE = 1.0, 0.75
_STRONG_SWING, _STRONG_COHERENCE = 8.0, 0.45
_BOLD_SWING = 16.0  # more than smooth sensor noise has, so it needs no direction
_RIDGE_EVENNESS = 0.4
_RIDGE_SMOOTHNESS = 2.2

# A poor spoof may leave only a smear, which counts if it stands out from the bare sensor.
_SMEAR_SWING = 8.0
_SMEAR_OVER_BARE = 2.0
_SMEAR_SMOOTHNESS = 1.3


def shows_contact(image: NDArray[np.uint8], ppi: float) -> bool:
    """Tell a print, however poor, from flat grey, shading, a few lines or sensor noise."""
    step = max(1, int(ppi / 500 + 0.25))
    # The shorter lag is for the narrow ridges of children and of small fingers.
    return any(_shows_contact(image, step, lag) for lag in (2 * step, step))


def _shows_contact(image: NDArray[np.uint8], step: int, lag: int) -> bool:
    """Look at overlapping patches from the middle down, and stop as soon as a few say yes."""
    reach, stride = (_PATCH + 4) * step, _PATCH // 4 * step
    if min(image.shape) > 4 * reach:
        stride *= 2
    rows, columns = (max(0, (side - reach) // stride + 1) for side in image.shape)
    sums = np.empty((5, columns))
    ridged, bare, smears = 0, np.inf, np.zeros(_LEAST_PATCHES)
    for row in np.roll(np.arange(rows), rows // 2).tolist():
        _sum_patches(image, row * stride, stride, step, lag, sums)
        change, swing, coherence, smoothness = _textures(*sums)

        clean = (swing >= _CLEAN_SWING) & (coherence >= _CLEAN_COHERENCE)
        strong = (swing >= _STRONG_SWING) & (coherence >= _STRONG_COHERENCE)
        wavy = (swing >= _RIDGE_EVENNESS * change) & (smoothness >= _RIDGE_SMOOTHNESS)
        ridged += int((wavy & (clean | strong | (swing >= _BOLD_SWING))).sum())

        bare = change.min(initial=bare)
        smears = np.sort([*smears, *swing[smoothness >= _SMEAR_SMOOTHNESS]])[-_LEAST_PATCHES:]
        if ridged >= _LEAST_PATCHES or smears[0] >= max(_SMEAR_SWING, _SMEAR_OVER_BARE * bare):
            return True
    return False


def _textures(
    xx: NDArray, yy: NDArray, xy: NDArray, fine: NDArray, swing: NDArray
) -> tuple[NDArray, NDArray, NDArray, NDArray]:
    """Return each patch's change, swing, coherence and smoothness.

    Change is the RMS step in grey level. Swing is the part that both rises and falls, in the
    calmest quarter, so shading, an edge or a line has none. Coherence is 1 for texture that all
    runs one way. Smoothness is 1 for white noise and 3 or more for clean ridges.
    """
    energy = np.maximum(xx + yy, 1)
    coherence = np.hypot(xx - yy, 2 * xy) / energy
    return np.sqrt(energy) / _PATCH, 4 * swing / _PATCH**2, coherence, energy / np.maximum(fine, 1)


@kernel
def _sum_patches(
    image: NDArray[np.uint8], top: int, stride: int, step: int, lag: int, sums: NDArray
) -> None:
    """Fill `sums` with the arguments of `_textures`, for one row of patches."""
    half = _PATCH // 2 * step
    for patch in range(sums.shape[1]):
        xx = yy = xy = fine = 0.0
        swing = np.inf
        for quarter in range(4):
            first_y = top + 2 * step + quarter // 2 * half
            first_x = patch * stride + 2 * step + quarter % 2 * half
            net_x = net_y = travel = 0.0
            for y in range(first_y, first_y + half, step):
                for x in range(first_x, first_x + half, step):
                    here = float(image[y, x])
                    dx = float(image[y, x + lag]) - image[y, x - lag]
                    dy = float(image[y + lag, x]) - image[y - lag, x]
                    xx += dx * dx
                    yy += dy * dy
                    xy += dx * dy
                    net_x += dx
                    net_y += dy
                    travel += abs(dx) + abs(dy)
                    fine += (image[y, x + step] - here) ** 2 + (image[y + step, x] - here) ** 2
            swing = min(swing, travel - abs(net_x) - abs(net_y))
        for index, total in enumerate((xx, yy, xy, fine, swing)):
            sums[index, patch] = total
