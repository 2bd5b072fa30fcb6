"""Small neighbourhoods as pattern numbers that depend on shape, not on brightness or contrast.

Each function takes samples with a column for each pixel, and returns a pattern for each pixel.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fsdist.compiling import kernel
from fsdist.prints.texture.cells import Floats

LINE = 9  # samples
PATCH = 5  # samples each way

_STEPS, _LEVELS = 4, 5
_LEVEL_WIDTH = 0.8  # of the line's mean step
_LEAST_LEVEL_WIDTH = 0.3  # grey levels, so that a flat line does not magnify its rounding
_ZERO = 0.01  # rounding must not decide the sign of a flat or saturated neighbourhood

# Waves along and across the ridge. Those that are odd along it would tell left from right.
_PATCH_WAVES = [(0, 1), (0, 2), (0, 3), (0, 4), (2, 0), (2, 1), (2, 2), (2, 3), (2, 4), (4, 0)]


class Patterns(NamedTuple):
    numbers: NDArray[np.int32]
    bins: NDArray[np.intp]
    """The bin of the histogram for each number."""

    def histogram(self) -> NDArray:
        return np.bincount(self.bins, _tally(self.numbers, len(self.bins)))


def step_patterns(steps: Floats, reversal_negates: bool) -> Patterns:
    """Grade the four middle steps of a line in five levels, relative to its mean step."""
    return Patterns(_graded(steps), _either_way(reversal_negates))


def line_patterns(line: Floats, brightness: Floats) -> Patterns:
    """Take the signs of a line's cosine transform."""
    waves = _cosines(LINE)[1:] @ line
    return _signs(waves, [wave % 2 == 1 for wave in range(1, LINE)], line[LINE // 2] - brightness)


def patch_patterns(patch: Floats, brightness: Floats) -> Patterns:
    """Take signs of the cosine transform of a patch whose rows cross the ridge."""
    odd = [across % 2 == 1 for _, across in _PATCH_WAVES]
    return _signs(_patch_filters() @ patch, odd, patch[PATCH**2 // 2] - brightness)


def _signs(waves: Floats, odd: list[bool], height: Floats) -> Patterns:
    return Patterns(_signed(waves, np.array(odd), height), np.arange(2 ** len(odd)))


@kernel(fastmath=True)
def _graded(steps: Floats) -> NDArray[np.int32]:
    count, pixels = steps.shape
    widths = np.full(pixels, _LEAST_LEVEL_WIDTH, np.float32)
    share = np.float32(_LEVEL_WIDTH / count)
    for step in range(count):
        for pixel in range(pixels):
            widths[pixel] += share * abs(steps[step, pixel])
    numbers = np.zeros(pixels, np.int32)
    middle, lowest, highest = np.float32(_LEVELS / 2), np.float32(0), np.float32(_LEVELS - 1)
    for step in range((count - _STEPS) // 2, (count + _STEPS) // 2):
        for pixel in range(pixels):
            level = min(max(steps[step, pixel] / widths[pixel] + middle, lowest), highest)
            numbers[pixel] = numbers[pixel] * _LEVELS + np.int32(level)
    return numbers


@kernel(fastmath=True)
def _signed(waves: Floats, odd: NDArray[np.bool_], height: Floats) -> NDArray[np.int32]:
    """Read from the side that the first wave points to, and put ridge or valley in its place."""
    zero = np.float32(_ZERO)
    numbers = np.empty(len(height), np.int32)
    for pixel in range(len(height)):
        numbers[pixel] = height[pixel] > zero
    for wave in range(1, len(waves)):
        flips = odd[wave]
        for pixel in range(len(height)):
            value = waves[wave, pixel]
            turned = value * np.sign(waves[0, pixel]) if flips else value
            numbers[pixel] = 2 * numbers[pixel] + (turned > zero)
    return numbers


@kernel
def _tally(numbers: NDArray[np.int32], length: int) -> NDArray[np.int64]:
    counts = np.zeros(length, np.int64)
    for number in numbers:
        counts[np.uint32(number)] += 1
    return counts


@cache
def _either_way(reversal_negates: bool) -> NDArray[np.intp]:
    """Give a line one bin, whichever end it is read from."""
    numbers = np.arange(_LEVELS**_STEPS).reshape((_LEVELS,) * _STEPS)
    backwards = np.flip(numbers.T) if reversal_negates else numbers.T
    return np.unique(np.minimum(numbers, backwards).ravel(), return_inverse=True)[1]


@cache
def _patch_filters() -> Floats:
    cosines = _cosines(PATCH)
    return np.array([np.kron(cosines[along], cosines[across]) for along, across in _PATCH_WAVES])


@cache
def _cosines(length: int) -> Floats:
    places = np.arange(length)
    return np.cos(np.pi * places[:, None] * (places + 0.5) / length).astype(np.float32)
