"""Small neighbourhoods as pattern numbers that depend on shape, not on brightness or contrast.

Samples come with a column for each pixel, and each pixel gets one pattern of each kind.
"""

import numpy as np
from numpy.typing import NDArray

from fsdist.compiling import kernel
from fsdist.prints.texture.cells import CELL, Floats
from fsdist.prints.texture.sampling import sample

LINE = 9  # samples
PATCH = 5  # samples each way

_STEPS, _LEVELS = 4, 5
_LEVEL_WIDTH = 0.8  # of the line's mean step
_LEAST_LEVEL_WIDTH = 0.3  # grey levels, so that a flat line does not magnify its rounding
_ZERO = 0.01  # rounding must not decide the sign of a flat or saturated neighbourhood
_CELLS_AT_ONCE = 64  # their samples stay in the processor's nearest caches

# Waves along and across the ridge. Those that are odd along it would tell left from right.
_PATCH_WAVES = [(0, 1), (0, 2), (0, 3), (0, 4), (2, 0), (2, 1), (2, 2), (2, 3), (2, 4), (4, 0)]


def cosine_waves(length: int) -> Floats:
    """Return the waves of the cosine transform as rows, slowest first."""
    places = np.arange(length)
    return np.cos(np.pi * places[:, None] * (places + 0.5) / length).astype(np.float32)


def _either_way(reversal_negates: bool) -> NDArray[np.intp]:
    """Give a graded line one bin, whichever end it is read from."""
    numbers = np.arange(_LEVELS**_STEPS).reshape((_LEVELS,) * _STEPS)
    backwards = np.flip(numbers.T) if reversal_negates else numbers.T
    return np.unique(np.minimum(numbers, backwards).ravel(), return_inverse=True)[1]


_ACROSS = np.array([(0.0, u - LINE // 2) for u in range(LINE)])
_ALONG = _ACROSS[:, ::-1].copy()
_PATCH = np.ascontiguousarray(np.argwhere(np.ones((PATCH, PATCH))) - float(PATCH // 2))

_LINE_FILTERS, _LINE_ODD = cosine_waves(LINE)[1:], np.arange(1, LINE) % 2 == 1
_PATCH_FILTERS = np.array(
    [np.kron(*cosine_waves(PATCH)[list(waves)]) for waves in _PATCH_WAVES], np.float32
)
_PATCH_ODD = np.array([across % 2 == 1 for _, across in _PATCH_WAVES])

_LINE_BINS = [_either_way(True), _either_way(False), np.arange(2 ** len(_LINE_ODD))]
BINS = [*_LINE_BINS * 3, np.arange(2 ** len(_PATCH_ODD))]
"""The bin of each pattern number, for each kind of pattern.

The kinds are the slopes, bends and waves of a line on the axes, across the ridge and along it,
and then the waves of a patch.
"""
KINDS, MOST_NUMBERS = len(BINS), len(BINS[-1])
KINDS_ON_THE_AXES = len(_LINE_BINS)


@kernel
def count_patterns(
    strips: Floats,
    corners: NDArray[np.int64],
    angles: Floats,
    brightness: Floats,
    groups: NDArray[np.int64],
    spacing: float,
    counts: NDArray[np.int32],
) -> None:
    """Add the patterns of each cell's pixels to `counts`, which is (group, kind, number)."""
    across, along, patch = _ACROSS * spacing, _ALONG * spacing, _PATCH * spacing
    for start in range(0, len(corners), _CELLS_AT_ONCE):
        part = slice(start, start + _CELLS_AT_ONCE)
        places, turned, mean, group = corners[part], angles[part], brightness[part], groups[part]
        level, upright = np.zeros_like(turned), np.full_like(turned, np.pi / 2)
        # Lines on the axes fall on whole pixels, and so keep what interpolation would blur.
        lines = (0, level, across), (0, upright, across), (3, turned, across), (6, turned, along)
        for kind, turns, offsets in lines:
            line = sample(strips, places, turns, offsets)
            slopes = _differences(line)
            _tally(_graded(slopes), group, counts, kind)
            _tally(_graded(_differences(slopes)), group, counts, kind + 1)
            waves = _filtered(_LINE_FILTERS, line)
            _tally(_signed(waves, _LINE_ODD, line[LINE // 2], mean), group, counts, kind + 2)
        square = sample(strips, places, turned, patch)
        waves = _filtered(_PATCH_FILTERS, square)
        _tally(_signed(waves, _PATCH_ODD, square[PATCH**2 // 2], mean), group, counts, KINDS - 1)


@kernel(fastmath={"contract"})
def _filtered(filters: Floats, samples: Floats) -> Floats:
    """Return `filters @ samples` for 4n + 1 taps, in a third of the time that BLAS takes."""
    waves = np.empty((len(filters), samples.shape[1]), np.float32)
    for index in range(len(filters)):
        wave, first = waves[index], filters[index, 0]
        for pixel in range(len(wave)):
            wave[pixel] = first * samples[0, pixel]
        for tap in range(1, len(samples), 4):
            a, b = filters[index, tap], filters[index, tap + 1]
            c, d = filters[index, tap + 2], filters[index, tap + 3]
            for pixel in range(len(wave)):
                total = wave[pixel] + a * samples[tap, pixel] + b * samples[tap + 1, pixel]
                wave[pixel] = total + c * samples[tap + 2, pixel] + d * samples[tap + 3, pixel]
    return waves


@kernel
def _differences(rows: Floats) -> Floats:
    steps = np.empty((len(rows) - 1, rows.shape[1]), np.float32)
    for row in range(len(steps)):
        for pixel in range(rows.shape[1]):
            steps[row, pixel] = rows[row + 1, pixel] - rows[row, pixel]
    return steps


@kernel(fastmath=True)
def _graded(steps: Floats) -> NDArray[np.int32]:
    """Grade the four middle steps of a line in five levels, relative to its mean step."""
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
def _signed(
    waves: Floats, odd: NDArray[np.bool_], grey: Floats, brightness: Floats
) -> NDArray[np.int32]:
    """Take the signs of a cosine transform, read from the side that the first wave points to.

    Whether the pixel lies on a ridge or in a valley takes the first wave's place.
    """
    zero = np.float32(_ZERO)
    numbers = np.empty(len(grey), np.int32)
    for pixel in range(len(grey)):
        numbers[pixel] = grey[pixel] - brightness[np.uint64(pixel) // np.uint64(CELL**2)] > zero
    for wave in range(1, len(waves)):
        flips = odd[wave]
        for pixel in range(len(grey)):
            value = waves[wave, pixel]
            turned = value * np.sign(waves[0, pixel]) if flips else value
            numbers[pixel] = 2 * numbers[pixel] + (turned > zero)
    return numbers


@kernel
def _tally(
    numbers: NDArray[np.int32], groups: NDArray[np.int64], counts: NDArray[np.int32], kind: int
) -> None:
    for cell in range(len(groups)):
        group = np.uint64(groups[cell])
        for pixel in range(CELL**2):
            counts[
                group, np.uint64(kind), np.uint32(numbers[np.uint64(cell * CELL**2 + pixel)])
            ] += 1
