"""Whether anything touched the sensor."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

# A patch is 24x24 samples at about 500 ppi: between two and three ridges wide.
_PATCH = 24
_LEAST_PATCHES = 4

# Ridges count if they are clean or strong. Swings are in grey levels.
_CLEAN_SWING, _CLEAN_COHERENCE = 1.0, 0.75
_STRONG_SWING, _STRONG_COHERENCE = 8.0, 0.45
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


@njit(cache=True, nogil=True)
def _shows_contact(image: NDArray[np.uint8], step: int, lag: int) -> bool:
    """Look at overlapping patches from the middle down, and stop as soon as a few say yes."""
    reach, stride = (_PATCH + 4) * step, _PATCH // 4 * step
    if min(image.shape) > 4 * reach:
        stride *= 2
    rows = (image.shape[0] - reach) // stride + 1
    ridged = 0
    bare = np.inf
    smears = np.zeros(_LEAST_PATCHES)  # the strongest so far
    for row in range(rows):
        top = (row + rows // 2) % rows * stride
        for left in range(0, image.shape[1] - reach + 1, stride):
            change, swing, coherence, smoothness = _texture(image, top, left, step, lag)
            bare = min(bare, change)
            if swing >= _RIDGE_EVENNESS * change and smoothness >= _RIDGE_SMOOTHNESS:
                clean = swing >= _CLEAN_SWING and coherence >= _CLEAN_COHERENCE
                ridged += clean or (swing >= _STRONG_SWING and coherence >= _STRONG_COHERENCE)
            if smoothness >= _SMEAR_SMOOTHNESS and swing > smears.min():
                smears[smears.argmin()] = swing
        if ridged >= _LEAST_PATCHES or smears.min() >= max(_SMEAR_SWING, _SMEAR_OVER_BARE * bare):
            return True
    return False


@njit(cache=True, nogil=True)
def _texture(
    image: NDArray[np.uint8], top: int, left: int, step: int, lag: int
) -> tuple[float, float, float, float]:
    """Return a patch's change, swing, coherence and smoothness.

    Change is the RMS step in grey level. Swing is the part that both rises and falls, in the
    calmest quarter, so shading, an edge or a line has none. Coherence is 1 for texture that all
    runs one way. Smoothness is 1 for white noise and 3 or more for clean ridges.
    """
    half = _PATCH // 2 * step
    xx = yy = xy = fine = 0
    swing = np.inf
    for quarter in range(4):
        first_y = top + 2 * step + quarter // 2 * half
        first_x = left + 2 * step + quarter % 2 * half
        net_x = net_y = travel = 0
        for y in range(first_y, first_y + half, step):
            for x in range(first_x, first_x + half, step):
                here = np.int64(image[y, x])
                dx = np.int64(image[y, x + lag]) - np.int64(image[y, x - lag])
                dy = np.int64(image[y + lag, x]) - np.int64(image[y - lag, x])
                xx += dx * dx
                yy += dy * dy
                xy += dx * dy
                net_x += dx
                net_y += dy
                travel += abs(dx) + abs(dy)
                fine += (image[y, x + step] - here) ** 2 + (image[y + step, x] - here) ** 2
        swing = min(swing, (travel - abs(net_x) - abs(net_y)) / (_PATCH // 2) ** 2)
    energy = max(xx + yy, 1)
    return (
        math.sqrt(energy) / _PATCH,
        swing,
        math.hypot(xx - yy, 2 * xy) / energy,
        energy / max(fine, 1),
    )
