"""The ridges as a wave, whose phase turns once from each ridge to the next.

Where a ridge ends or forks, the phase winds once round a point (Larkin and Fletcher, 2007). Those
points are the minutiae. They stay in place when pressure turns an ending into a fork, and when
dark and light change places.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from fsdist.compiling import kernel
from fsdist.prints.matching.flow import CELL, Floats, Flow

Complexes = NDArray[np.complex64]

STEP = CELL // 2  # pixels between samples of the wave

_REACH = 12  # pixels each way that a filter reads
_WIDTH = 0.45  # of the ridges' period: the filter's Gaussian
_STROKES = (3.0, 6.0)  # pixels: the Gaussian along clean ridges, and along the poorest


class Wave(NamedTuple):
    """A value at every STEP-th pixel. Turning `carrier` round conjugates `value`."""

    value: Complexes
    carrier: Complexes  # radians for each pixel, as x + iy
    clarity: Floats


def ridge_wave(flow: Flow) -> Wave:
    """Smooth the print along its ridges, and filter it across them."""
    normal, frequency, clarity = (_doubled(f) for f in (flow.normal, flow.frequency, flow.clarity))
    across = np.exp(0.5j * np.angle(normal)).astype(np.complex64)
    stroke = np.interp(clarity, (0.3, 1), _STROKES[::-1]).astype(np.float32)
    near = ndimage.binary_dilation(clarity > 0, iterations=2)
    stroked = _stroked(np.ascontiguousarray(flow.even), across, stroke * near)
    carrier = across * frequency * np.float32(2 * np.pi)
    return Wave(_filtered(np.pad(stroked, _REACH + CELL), carrier, near), carrier, clarity)


def _doubled(field: NDArray) -> NDArray:
    """Put the mean of each two neighbours between them."""
    for _ in range(2):
        following = np.concatenate([field[1:], field[-1:]])
        field = np.stack([field, (field + following) / 2], axis=1).reshape(-1, field.shape[1]).T
    return np.ascontiguousarray(field)


@kernel(fastmath=True)
def _stroked(even: Floats, across: Complexes, stroke: Floats) -> Floats:
    """Average along the ridges' own curves. The pixels round a sample share its curve."""
    rows, columns = even.shape
    smooth = np.zeros((rows + 2 * CELL, columns + 2 * CELL), np.float32)
    total = np.empty((STEP, STEP), np.float32)
    half = STEP // 2
    for row in range(1, across.shape[0]):
        for column in range(1, across.shape[1]):
            length = stroke[row, column]
            if length == 0:
                continue
            total[:] = 0
            weights = np.float32(1e-6)
            for way in (-1j, 1j):
                heading = across[row, column] * way
                place = complex(column * STEP, row * STEP) + heading
                for distance in range(1, int(2 * length) + 1, 2):
                    x, y = place.real - half, place.imag - half
                    if not (0 <= x < columns - STEP - 1 and 0 <= y < rows - STEP - 1):
                        break
                    weight = np.float32(1 - (distance / (2 * length + 1)) ** 2) ** 2
                    _add_patch(total, even, y, x, weight)
                    weights += weight
                    ahead = place + heading
                    onward = 1j * across[int(ahead.imag / STEP + 0.5), int(ahead.real / STEP + 0.5)]
                    heading = onward if (onward * heading.conjugate()).real > 0 else -onward
                    place += 2 * heading
            for down in range(STEP):
                for over in range(STEP):
                    y, x = row * STEP - half + down, column * STEP - half + over
                    smooth[int(y), int(x)] = total[down, over] / weights
    return smooth[:rows, :columns]


@kernel(fastmath=True, inline="always")
def _add_patch(total: Floats, even: Floats, y: float, x: float, weight: np.float32) -> None:
    top, left = np.uint64(y), np.uint64(x)
    low, right = np.float32(y - top), np.float32(x - left)
    one = np.uint64(1)
    for down in range(np.uint64(STEP)):
        for over in range(np.uint64(STEP)):
            row, column = top + np.uint64(down), left + np.uint64(over)
            upper = even[row, column] + right * (even[row, column + one] - even[row, column])
            lower = even[row + one, column]
            lower += right * (even[row + one, column + one] - lower)
            total[down, over] += weight * (upper + low * (lower - upper))


@kernel(fastmath=True)
def _filtered(padded: Floats, carrier: Complexes, wanted: NDArray[np.bool_]) -> Complexes:
    """Apply to each sample the complex Gabor filter of its own carrier, by rows and columns."""
    size = 2 * _REACH + 1
    value = np.zeros(carrier.shape, np.complex64)
    down, over = np.empty(size, np.complex64), np.empty(size, np.complex64)
    real, imaginary = np.empty(size - 1, np.float32), np.empty(size - 1, np.float32)
    for row in range(carrier.shape[0]):
        for column in range(carrier.shape[1]):
            if not wanted[row, column]:
                continue
            width = min(_WIDTH * 2 * np.pi / abs(carrier[row, column]), _REACH / 2.3)
            _fill_taps(down, carrier[row, column].imag, width)
            _fill_taps(over, carrier[row, column].real, width)
            real[:] = imaginary[:] = 0
            for tap in range(size):
                line = padded[row * STEP + CELL + tap, column * STEP + CELL :]
                for x in range(size - 1):
                    real[x] += down[tap].real * line[x]
                    imaginary[x] += down[tap].imag * line[x]
            total = np.complex64(0)
            for x in range(size - 1):
                total += over[x] * complex(real[x], imaginary[x])
            value[row, column] = total / (np.pi * width**2)
    return value


@kernel(fastmath=True)
def _fill_taps(taps: Complexes, radians: float, width: float) -> None:
    fall = math.exp(-0.5 / width**2)
    tap, ratio = 1 + 0j, complex(math.cos(radians), -math.sin(radians)) * fall
    for offset in range(_REACH + 1):
        taps[_REACH + offset], taps[_REACH - offset] = tap, tap.conjugate()
        tap *= ratio
        ratio *= fall * fall


def spirals(wave: Wave) -> tuple[Complexes, Complexes, Floats]:
    """Return each point that the phase winds round, the way to its extra ridge, and its slope."""
    corners = [np.s_[:-1, :-1], np.s_[:-1, 1:], np.s_[1:, 1:], np.s_[1:, :-1]]
    offsets = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j], np.complex64)[:, None] * (STEP / 2)
    rows, columns = np.nonzero(np.all([wave.clarity[each] > 0 for each in corners], axis=0))
    values, carriers = (np.stack([f[each][rows, columns] for each in corners]) for f in wave[:2])
    turned = (carriers * carriers[0].conj()).real < 0
    values, carriers = (
        np.where(turned, values.conj(), values),
        np.where(turned, -carriers, carriers),
    )

    # The phase's step along an edge is the one nearest to what its two ends' carriers foretell.
    # So both squares that share the edge agree on it, and no spiral is lost between them.
    ends = (carriers + np.roll(carriers, -1, axis=0)) / 2
    foretold = ((np.roll(offsets, -1, axis=0) - offsets) * ends.conj()).real
    surprise = np.roll(values, -1, axis=0) * values.conj() * np.exp(-1j * foretold)
    winding = np.rint((foretold + np.angle(surprise)).sum(axis=0) / (2 * np.pi))
    found = winding != 0

    # Without its carrier the wave changes slowly, so four corners tell what lies between them.
    carrier = carriers[:, found].mean(axis=0)
    slow = values[:, found] * np.exp(-1j * (offsets * carrier.conj()).real)
    middle = slow.mean(axis=0)
    by_x, by_y = ((slow / part).mean(axis=0) for part in (offsets.real, offsets.imag))
    area = (by_x.conj() * by_y).imag
    area = np.copysign(np.maximum(np.abs(area), 1e-9), area)
    x = ((by_y.conj() * middle).imag / area).clip(-STEP / 2, STEP / 2)
    y = ((middle.conj() * by_x).imag / area).clip(-STEP / 2, STEP / 2)
    places = STEP * (columns[found] + 0.5 + 1j * (rows[found] + 0.5)) + x + 1j * y
    headings = -1j * np.sign(winding[found]) * np.exp(1j * np.angle(carrier))
    slopes = np.sqrt(np.abs(area)) * 2 * np.pi / np.abs(carrier)
    return places.astype(np.complex64), headings.astype(np.complex64), slopes.astype(np.float32)
