"""Whether an image shows the ridges of skin, and not edges, noise or ruled lines."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fsdist.prints.checks.windows import windows_of
from fsdist.prints.images import Grey, resample
from fsdist.prints.texture.cells import Cells, Floats, area_mm2

Waves = NDArray[np.complexfloating]
"""Frequencies as x + iy, in waves a window."""

_PPI = 500
_SIDE = 64  # pixels: about seven ridges, and few enough that they run one way
_WINDOWS = 32
_PERIODS = (4.5, 17)  # pixels: 0.23 mm for a child, to 0.86 mm
_REACH = int(_SIDE / _PERIODS[0]) + 2  # waves in a window, of the fastest that is looked at
_BEST_PART = 80  # percentile of the windows: a poor print is clear only here and there

# Over less than this, a finger's ridges can be as straight and even as a drawing's.
_LEAST_AREA_TO_VARY_MM2 = 100
_LEAST_AREA_OF_TEXT_MM2 = 45
_STRAIGHT = 0.97  # agreement of the directions, which then deviate by 7 degrees
_MOST_CLARITY = 10  # bits; the cleanest real prints have 8
_LEAST_UNEVENNESS = 0.03  # the quartiles' distance, as a share of the frequency
_CLEAR_WINDOW = 2.0  # bits, which noise seldom has
_LEAST_CLEAR = 0.25  # of the windows, to say how the lines run


class Ridges(NamedTuple):
    clarity: float
    """By how many bits a wave of the ridges' period stands out in the best part of the print."""
    ruled: bool
    """Whether the lines are too straight or too evenly spaced to have grown."""


def ridges_of(image: Grey, ppi: float, cells: Cells) -> Ridges:
    """Look for a peak in the spectra of windows.

    A peak must stand above other directions, which noise does not, and above slower waves in
    its own direction, which an edge or a single line does not.
    """
    windows = windows_of(resample(image, ppi, _PPI), cells, _SIDE, _WINDOWS, _PPI / ppi)
    power = _power(windows)
    waves = _ridge_waves()
    rows = np.arange(len(power))

    def power_at(wave: Waves) -> Floats:
        return power[rows, np.rint(wave.imag).astype(int), np.rint(wave.real).astype(int)]

    # Weighing by the frequency evens out the slow shading that every picture has.
    peak = waves[(power[:, waves.imag.astype(int), waves.real.astype(int)] * abs(waves)).argmax(1)]
    slower = np.maximum(power_at(0.5 * peak), power_at(0.35 * peak)) / 2
    around = np.mean([power_at(peak * np.exp(1j * np.pi * turn / 4)) for turn in (1, 2, 3)], 0)
    bits = np.log2(power_at(peak) / np.maximum(slower, around))
    clarity, clear = float(np.percentile(bits, _BEST_PART)), bits > _CLEAR_WINDOW
    area = area_mm2(cells.touched, ppi)
    if clear.mean() < _LEAST_CLEAR or area < _LEAST_AREA_OF_TEXT_MM2:
        return Ridges(clarity, ruled=False)
    waves = _refined(power[clear], peak[clear])
    direction = np.mean((waves / abs(waves)) ** 2)  # squared, so that opposite ways are one
    low, middle, high = np.percentile(abs(waves), [25, 50, 75])
    # The few clear windows of a poor or small print can agree by chance, but hardly on an axis.
    ruled = bool(abs(direction.real) > _STRAIGHT)
    if area > _LEAST_AREA_TO_VARY_MM2 and clear.mean() > 0.5:
        even = high - low < _LEAST_UNEVENNESS * middle
        ruled = bool(abs(direction) > _STRAIGHT or even or clarity > _MOST_CLARITY)
    return Ridges(clarity, ruled)


def _refined(power: Floats, peak: Waves) -> Waves:
    """Place each window's peak between the whole frequencies."""
    near = peak[:, None] + (np.arange(-1, 2) + 1j * np.arange(-1, 2)[:, None]).ravel()
    powers = power[np.arange(len(peak))[:, None], near.imag.astype(int), near.real.astype(int)]
    return np.average(near, 1, powers.astype(float) ** 4)


def _power(windows: Grey) -> Floats:
    """Return smoothed spectra of the slow waves, where index -1 is the frequency -1."""
    taper, waves, smoothing = _transform()
    grey = windows.astype(np.float32)
    grey -= (grey @ taper @ taper / taper.sum() ** 2)[:, None, None]
    along_x = (grey.reshape(-1, _SIDE) @ waves[: _REACH + 1].T.copy().view(np.float32)).view(
        np.complex64
    )
    spectra = waves @ along_x.reshape(len(grey), _SIDE, -1)
    right = spectra.real**2 + spectra.imag**2
    left = np.roll(right[:, ::-1, :0:-1], 1, axis=1)  # a real image's spectrum is symmetric
    return smoothing @ np.concatenate([right, left], axis=2) @ smoothing + np.float32(1e-3)


@cache
def _transform() -> tuple[Floats, NDArray[np.complex64], Floats]:
    """Return a taper, the tapered slow waves, and a sum of three neighbours, all as matrices.

    For a quarter of the frequencies, products are quicker than a fast Fourier transform.
    """
    taper = np.hanning(_SIDE + 2)[1:-1].astype(np.float32)
    frequencies = np.r_[: _REACH + 1, -_REACH:0]
    waves = taper * np.exp(-2j * np.pi * np.outer(frequencies, np.arange(_SIDE)) / _SIDE)
    neighbours = abs(frequencies[:, None] - frequencies) <= 1
    return taper, waves.astype(np.complex64), neighbours.astype(np.float32)


@cache
def _ridge_waves() -> Waves:
    """Return each frequency that ridges can have."""
    waves = (np.arange(-_REACH, _REACH + 1) + 1j * np.arange(_REACH + 1)[:, None]).ravel()
    return waves[(abs(waves) >= _SIDE / _PERIODS[1]) & (abs(waves) <= _SIDE / _PERIODS[0])]
