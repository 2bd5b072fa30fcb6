"""Any scanner's numbers to grey levels from 0 to 255.

8-bit voxels are grey already. Others are spread between a black and a white that a sample of
them gives. Amplitudes and powers, whose white lies far above the typical voxel, are made
logarithmic on the way.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fsdist.errors import ScanError
from fsdist.oct.compiled import Curve, Grey, Indices, Map, lean_kernel, step, uint
from fsdist.oct.prefetching import prefetch

Voxels = NDArray[Any]

_SAMPLES = 1024  # about ten of them lie on the skin's surface
_RUN = (0, 2, 4, 6)  # voxels that come from memory together, and have speckle of their own
_STRAYS = 2  # distinct values at either end: padding, a mark for missing data, a hot voxel
_LINEAR_RANGE = 8  # times the typical voxel; decibels stay under it, amplitudes go far beyond
_WIDEST_RANGE = 2**20  # 60 dB of power; nine of its logarithms still add up within 32 bits
_HEADROOM = 1.25, 4  # linear and logarithmic, for the brightest voxels, which a sample misses
_ONE = 0x3F800000  # the bits of a 32-bit 1.0


class GreyScale(NamedTuple):
    """Grey rises linearly from `black` to `knee`, and as a logarithm from there to `white`."""

    black: float
    knee: float
    white: float


EIGHT_BITS = GreyScale(0, 255, 255)


def grey_scale(voxels: Voxels, intensity_range: tuple[float, float] | None = None) -> GreyScale:
    """Return one scale for all the voxels, such as those of a B-scan that is to be drawn."""
    return GreyScale(*grey_scales(voxels.reshape(1, -1), intensity_range)[0].tolist())


def grey_scales(groups: Voxels, intensity_range: tuple[float, float] | None) -> Curve:
    """Return black, knee and white for each row of voxels.

    Ranks are among distinct values, so that padding counts once however much there is of it.
    """
    if groups.dtype.kind not in "buif":
        raise ScanError(
            f"the voxels are of type {groups.dtype}. Save the intensity as integers or floats."
        )
    if intensity_range or groups.dtype == np.uint8 or not groups.size:
        black, white = intensity_range or (0, 255)
        return np.full((len(groups), 3), (black, white, white), float)
    places = _spread(groups.shape[1])
    sample, scales = np.empty((len(groups), len(places)), np.float32), np.empty((len(groups), 3))
    _take(readable(groups), places, sample)
    sample.sort()
    _scales(sample, scales)
    return scales


def to_grey(voxels: Voxels, scale: GreyScale) -> Grey:
    """Return the voxels' grey levels, in C order. NaN becomes 0."""
    if voxels.dtype == np.uint8 and scale == EIGHT_BITS:
        return np.ascontiguousarray(voxels)
    grey = np.empty(voxels.shape, np.uint8)
    _fill(readable(voxels).reshape(-1), factors(np.array([scale]))[0], grey.reshape(-1))
    return grey


def readable(voxels: Voxels) -> Voxels:
    """Return voxels as kernels take them. Each type, order and flag would cost a compilation."""
    common = voxels.dtype in (np.uint8, np.uint16, np.int16, np.float32, np.float64)
    view = np.ascontiguousarray(voxels, None if common else np.float32).view()
    view.flags.writeable = False
    return view


def factors(scales: Curve) -> Map:
    """Turn rows of black, knee and white into the numbers that `log_of` takes, and a gain."""
    black, knee, white = scales.T
    terms = np.empty((len(scales), 4), np.float32)
    terms[:, 0], terms[:, 1] = black, 1 / (knee - black)
    terms[:, 2] = 1 + (white - black) / (knee - black)
    terms[:, 3] = 255 / (terms[:, 2].view(np.int32) - _ONE)
    return terms


@step
def log_of(value: float, black: float, slope: float, top: float) -> np.int32:
    """The bits of a float are its logarithm, joined by straight lines between powers of two."""
    one = np.float32(1)
    level = (np.float32(value) - black) * slope + one
    level = level if level > one else one
    bits = np.float32(level if level < top else top).view(np.int32)
    return np.int32(bits - _ONE)


@lru_cache
def _spread(count: int) -> Indices:
    """Return places that fall in step with no row or column: multiples of the golden ratio."""
    starts = np.sort(np.arange(_SAMPLES // len(_RUN)) * 0.6180339887498949 % 1 * count)
    return (starts.astype(np.int64)[:, None] + _RUN).ravel() % count


@lean_kernel
def _take(groups: Voxels, places: Indices, sample: Map) -> None:
    for row in range(len(groups)):
        onwards = np.intp(groups.ctypes.data) + (row + 1) * groups.strides[0]
        for index in range(len(places)):
            if index % len(_RUN) == 0:
                prefetch(onwards + places[index] * groups.itemsize)
            sample[row, index] = groups[row, uint(places[index])]


@lean_kernel
def _scales(ranked: Map, scales: Curve) -> None:
    for row in range(len(ranked)):
        values, count, last = ranked[row], 0, np.float32(-np.inf)
        for index in range(len(values)):
            value = values[uint(count)] = values[index]
            count, last = count + ((last < value) & (value < np.inf)), value
        strays = min(_STRAYS, count // 8)
        black = np.float64(values[strays]) if count else 0.0
        span = values[count - 1 - strays] - black if count > 1 else 1 + abs(black)
        typical = values[count // 2] - black if count > 1 else span
        if span > _LINEAR_RANGE * typical:
            typical = values[max(count // 4, strays + 1)] - black
            span = min(span * _HEADROOM[1], typical * _WIDEST_RANGE)
        else:
            span = typical = span * _HEADROOM[0]
        scales[row, 0], scales[row, 1], scales[row, 2] = black, black + typical, black + span


@lean_kernel
def _fill(values: Voxels, terms: Map, out: Grey) -> None:
    black, slope, top, gain = terms[0], terms[1], terms[2], terms[3]
    for index in range(len(values)):
        grey = np.float32(log_of(values[index], black, slope, top)) * gain
        out[index] = np.int32(grey + np.float32(0.5))
