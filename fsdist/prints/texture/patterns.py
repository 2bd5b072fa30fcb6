"""Small neighbourhoods as pattern numbers that depend on shape, not on brightness or contrast.

Each function takes samples with a column for each pixel, and returns a pattern for each pixel.
"""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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
    numbers: NDArray[np.uint16]
    bins: NDArray[np.intp]
    """The bin of the histogram for each number."""

    def count(self) -> NDArray:
        return np.bincount(self.bins, np.bincount(self.numbers, minlength=len(self.bins)))


def step_patterns(steps: Floats, reversal_negates: bool) -> Patterns:
    """Grade the four middle steps of a line in five levels, relative to its mean step."""
    width = np.abs(steps).mean(axis=0) * _LEVEL_WIDTH + _LEAST_LEVEL_WIDTH
    first = (len(steps) - _STEPS) // 2
    levels = steps[first : first + _STEPS] * (1 / width)
    levels += _LEVELS / 2
    digits = levels.clip(0, _LEVELS - 1, out=levels).astype(np.uint8)
    return Patterns(_number(digits, _LEVELS), _either_way(reversal_negates))


def line_patterns(line: Floats, brightness: Floats) -> Patterns:
    """Take the signs of a line's cosine transform."""
    waves = _cosines(LINE)[1:] @ line
    return _signs(waves, [wave % 2 == 1 for wave in range(1, LINE)], line[LINE // 2] - brightness)


def patch_patterns(patch: Floats, brightness: Floats) -> Patterns:
    """Take signs of the cosine transform of a patch whose rows cross the ridge."""
    odd = [across % 2 == 1 for _, across in _PATCH_WAVES]
    return _signs(_patch_filters() @ patch, odd, patch[PATCH**2 // 2] - brightness)


def _signs(waves: Floats, odd: list[bool], height: Floats) -> Patterns:
    """Read from the side that the first wave points to, and put ridge or valley in its place."""
    side = np.sign(waves[0])
    turned = (
        wave * side if flips else wave for wave, flips in zip(waves[1:], odd[1:], strict=True)
    )
    return Patterns(
        _number((wave > _ZERO for wave in (height, *turned)), 2), np.arange(2 ** len(odd))
    )


def _number(digits: Iterable[NDArray], base: int) -> NDArray[np.uint16]:
    first, *others = digits
    number = first.astype(np.uint16)
    for digit in others:
        number *= base
        number += digit
    return number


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
