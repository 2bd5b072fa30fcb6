"""A print's grey levels as bytes, whatever type they came in."""

import numpy as np
from numpy.typing import NDArray

from fsdist.errors import ScanError

_SENSOR_BITS = (8, 10, 12, 14, 16)
_OVERSHOOT = 0.25  # filters leave floats a little outside their range
_STRAY_SHARE = 0.005  # hot and dead pixels, up to a whole line of a small sensor
# A ground that saturates the sensor puts at least this share of pixels just below white.
_SATURATED_SHARE, _JUST_BELOW = 0.02, 63 / 64


def as_bytes(pixels: NDArray, white: int | None = None) -> NDArray[np.uint8]:
    """Scale so that the level `white` becomes 255. By default that is the image's own."""
    white = white or white_level(pixels)
    if pixels.dtype == np.uint8 and white == 255:
        return pixels
    if pixels.dtype.kind in "iu" and white >= 255 and not white & (white + 1):
        return (pixels >> (white.bit_length() - 8)).clip(0, 255).astype(np.uint8)
    return np.rint(pixels * np.float32(255 / white)).clip(0, 255).astype(np.uint8)


def white_level(pixels: NDArray) -> int:
    """Return the top of the narrowest usual range that holds all but stray pixels.

    So 12 bits in 16 work, and a hot pixel does not darken them.
    """
    if pixels.dtype == np.uint8:
        return 255
    least, most = float(pixels.min()), float(pixels.max())
    if not np.isfinite(least + most):
        raise ScanError("the image holds NaN or infinite values. Fill them with the background.")
    strays = int(_STRAY_SHARE * pixels.size)
    slack = _OVERSHOOT if pixels.dtype.kind == "f" else 0
    for white in [1] * (pixels.dtype.kind in "bf") + [2**bits - 1 for bits in _SENSOR_BITS]:
        top, bottom = (1 + slack) * white, -slack * white
        if most <= top or np.count_nonzero(pixels > top) <= strays:
            if least >= bottom or np.count_nonzero(pixels < bottom) <= strays:
                return white
            if most <= white:
                break
    raise ScanError(
        f"the image's grey levels run from {least:g} to {most:g}. "
        "Scale them to lie within 0 to 1, 0 to 255 or 0 to 65535."
    )


def saturates(pixels: NDArray, white: int) -> bool:
    """Tell whether the levels pile up at `white`, as they do at the top of the sensor's range."""
    near = np.count_nonzero(pixels >= _JUST_BELOW * white)
    return bool(near >= _SATURATED_SHARE * pixels.size)
