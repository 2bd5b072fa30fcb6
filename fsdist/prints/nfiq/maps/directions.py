"""A first estimate of the ridge direction in each window.

The window is turned to each of 16 directions and summed along its lines. Where the lines follow
the ridges, those sums form a wave of two to four cycles.
"""

import numpy as np
from numpy.typing import NDArray

from fsdist.prints.images import Grey
from fsdist.prints.nfiq.blocks import (
    DIRECTIONS,
    INVALID,
    DirectionMap,
    Flags,
    Integers,
    turned_grid,
)
from fsdist.prints.nfiq.compiling import kernel, subroutine
from fsdist.prints.nfiq.maps.sums import sum_samples
from fsdist.prints.nfiq.maps.windows import WINDOW, Windows

Powers = NDArray[np.float64]

_WAVES = 4  # wave 0 has one cycle in a window, too slow for ridges; wave 3 has four
_PHASES = 2 * np.pi / WINDOW * np.arange(1, _WAVES + 1)[:, None] * np.arange(WINDOW)
_COSINES, _SINES = np.cos(_PHASES), np.sin(_PHASES)
_SAMPLES = turned_grid(WINDOW, WINDOW, centre=(WINDOW - 1) / 2)

_LEAST_POWER = 100_000
_MOST_SLOW_POWER = 50_000_000  # more is the edge of the finger, or a blot
_LEAST_PROMINENCE = 3.8
_LEAST_FORK_PROMINENCE = 0.75 * _LEAST_PROMINENCE
_FORK_STEPS = 2
_FORK_SHARE = 0.7

_BATCH = 256  # windows at a time


def estimate_directions(windows: Windows, low_contrast: Flags) -> DirectionMap:
    """Return each window's direction, or INVALID where none stands out."""
    directions = np.full(windows.total, INVALID, np.int8)
    _estimate(
        windows.planes.ravel(),
        windows.addresses(*_SAMPLES),
        low_contrast,
        np.zeros((WINDOW, _BATCH), np.int16),
        np.empty((_WAVES, DIRECTIONS, _BATCH)),
        directions,
    )
    return directions


@kernel
def _estimate(
    pixels: Grey,
    addresses: Integers,
    low_contrast: Flags,
    line_sums: NDArray[np.int16],
    powers: Powers,
    directions: DirectionMap,
) -> None:
    first = 0
    while first < len(directions):
        if low_contrast[first]:
            first += 1
            continue
        count = min(_BATCH, len(directions) - first)
        for direction in range(DIRECTIONS):
            for line in range(WINDOW):
                sum_samples(pixels[first:], addresses[direction, line], line_sums[line, :count])
            for wave in range(_WAVES):
                _measure_wave(line_sums, wave, powers[wave, direction])
        for window in range(count):
            if not low_contrast[first + window]:
                directions[first + window] = _choose_direction(powers[:, :, window])
        first += count


@subroutine
def _measure_wave(line_sums: NDArray[np.int16], wave: int, powers: Powers) -> None:
    for window in range(_BATCH):
        real = imaginary = 0.0
        for line in range(WINDOW):
            real += line_sums[line, window] * _COSINES[wave, line]
            imaginary += line_sums[line, window] * _SINES[wave, line]
        powers[window] = real * real + imaginary * imaginary


@subroutine
def _choose_direction(powers: Powers) -> int:
    """Take the strongest wave that clearly peaks in one direction, or else look for a fork."""
    clear = forked = INVALID
    clear_strength = top_strength = -1.0
    for wave in range(1, _WAVES):
        direction, peak, prominence = _peak(powers[wave])
        usable = peak > _LEAST_POWER and powers[0, direction] <= _MOST_SLOW_POWER
        strength = peak * prominence
        if usable and prominence > _LEAST_PROMINENCE and strength > clear_strength:
            clear, clear_strength = direction, strength
        if strength > top_strength:
            fairly_clear = usable and prominence >= _LEAST_FORK_PROMINENCE
            forked = direction if fairly_clear and _is_fork(powers[wave], direction) else INVALID
            top_strength = strength
    return forked if clear == INVALID else clear


@subroutine
def _peak(powers: Powers) -> tuple[int, float, float]:
    """Return the strongest direction, its power, and that power as a multiple of the mean."""
    strongest, peak, total = 0, 0.0, 0.0
    for direction in range(DIRECTIONS):
        total += powers[direction]
        if powers[direction] > peak:
            strongest, peak = direction, powers[direction]
    return strongest, peak, peak / (max(total, 10.0) / DIRECTIONS)


@subroutine
def _is_fork(powers: Powers, direction: int) -> bool:
    """Where ridges fork, the peak has a shoulder on just one side."""
    shoulder = _FORK_SHARE * powers[direction]
    left = powers[(direction - _FORK_STEPS) % DIRECTIONS]
    right = powers[(direction + _FORK_STEPS) % DIRECTIONS]
    return (left > shoulder) != (right > shoulder)
