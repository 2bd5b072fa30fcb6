"""A print's grey levels as bytes, whatever type they came in."""

import math

import numpy as np
from numpy.typing import NDArray

from fsdist.errors import ScanError

_SENSOR_BITS = (8, 10, 12, 14, 16)
_OVERSHOOT = 0.25  # filters leave floats a little outside their range


def as_bytes(pixels: NDArray) -> NDArray[np.uint8]:
    """Scale from the narrowest usual range that holds the image, so that 12 bits in 16 work."""
    if pixels.dtype == np.uint8:
        return pixels
    least, most = float(pixels.min()), float(pixels.max())
    if not math.isfinite(least + most):
        raise ScanError("the image holds NaN or infinite values. Fill them with the background.")
    whites = [1] * (pixels.dtype.kind in "bf") + [2**bits - 1 for bits in _SENSOR_BITS]
    slack = _OVERSHOOT if pixels.dtype.kind == "f" else 0
    for white in whites:
        if -slack * white <= least and most <= (1 + slack) * white:
            if pixels.dtype.kind in "iu":
                return (pixels >> (white.bit_length() - 8)).astype(np.uint8)
            return np.rint(pixels * np.float32(255 / white)).clip(0, 255).astype(np.uint8)
        if most <= white:
            break
    raise ScanError(
        f"the image's grey levels run from {least:g} to {most:g}. "
        "Scale them to lie within 0 to 1, 0 to 255 or 0 to 65535."
    )
