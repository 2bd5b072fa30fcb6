"""Any scanner's numbers to the 8-bit grey levels that the detector reads."""

import numpy as np
from numpy.typing import NDArray

from fsdist.errors import ScanError
from fsdist.oct.compiled import Grey, kernel

GREY_RANGE = (0.0, 255.0)


def intensity_range(slab: NDArray[np.generic]) -> tuple[float, float]:
    """Return the least and greatest finite value, or (inf, -inf) if there is none.

    The ranges of slabs combine by min and max. 8-bit data always has the full range.
    """
    _require_real(slab)
    if slab.dtype == np.uint8:
        return GREY_RANGE
    if not slab.size:
        return np.inf, -np.inf
    least, greatest = float(np.fmin.reduce(slab, None)), float(np.fmax.reduce(slab, None))
    if np.isfinite([least, greatest]).all():
        return least, greatest
    # The logarithm of a zero is -inf, so volumes in dB come with such voxels.
    return intensity_range(slab[np.isfinite(slab)])


def to_grey(slab: NDArray[np.generic], intensity_range: tuple[float, float]) -> Grey:
    """Spread `intensity_range` over 0 to 255, in C order. NaN becomes 0."""
    _require_real(slab)
    least, greatest = intensity_range
    if slab.dtype == np.uint8 and (least, greatest) == GREY_RANGE:
        return np.ascontiguousarray(slab, np.uint8)
    if not greatest > least:
        return np.zeros(slab.shape, np.uint8)
    # Each type costs a compilation, so the rare ones go by way of float64.
    dtype = slab.dtype if slab.dtype in (np.uint16, np.float32) else np.float64
    real = np.float64 if dtype is np.float64 else np.float32
    scale = real(least), real(255 / (greatest - least))
    grey = np.empty(slab.shape, np.uint8)
    for bscan, out in zip(slab, grey, strict=True):
        values = np.ascontiguousarray(bscan, dtype).reshape(-1)
        values.flags.writeable = False
        _rescale(values, *scale, out.reshape(-1))
    return grey


def _require_real(slab: NDArray[np.generic]) -> None:
    if slab.dtype.kind not in "buif":
        raise ScanError(
            f"the voxels are of type {slab.dtype}. Save the intensity as integers or floats."
        )


@kernel
def _rescale(
    values: NDArray[np.floating], least: np.floating, gain: np.floating, out: Grey
) -> None:
    real = type(gain)  # left to itself, numba would work in 64 bits
    for index in range(len(values)):
        level = (real(values[index]) - least) * gain + real(0.5)
        out[index] = np.int32(min(level, real(255)) if level > 0 else real(0))
