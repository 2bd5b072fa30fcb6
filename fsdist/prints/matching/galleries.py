"""Templates laid out for comparing, with a description of each minutia's surroundings.

The description is read on rings that turn with the minutia. It holds the ridges' direction, as
Tico and Kuosmanen (2003) propose, and the step in their phase from each point to the next. It
does not look at other minutiae.
"""

import math
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import int64
from numba.extending import intrinsic
from numba.np.unsafe.ndarray import to_fixed_tuple
from numpy.typing import ArrayLike, NDArray

from fsdist.compiling import kernel
from fsdist.prints.matching.flow import CELL, Floats
from fsdist.prints.matching.templates import (
    ANGLE,
    CLARITY,
    COLUMN,
    MOST_MINUTIAE,
    NORMAL,
    PHASE,
    RADIANS_PER_RATE,
    RATE,
    RELIABILITY,
    ROW,
    TURN,
    Bytes,
    Template,
)

Words = NDArray[np.uint64]

X, Y, COS, SIN, TRUST = range(5)

# (radius in pixels, points). Skin stretches, so the phase holds only near the minutia.
_DIRECTION_RINGS = ((16, 6), (32, 12), (54, 14))
_PHASE_RINGS = ((13, 6), (26, 10))
_DIRECTIONS = sum(points for _, points in _DIRECTION_RINGS)
_SAMPLES = _DIRECTIONS + sum(points for _, points in _PHASE_RINGS)
_WORDS, _ALL_WORDS = _SAMPLES // 8, _SAMPLES // 4
_LEAST_CLARITY = 40  # of 255: below it a sample is noise

_RADIANS = 2 * np.pi / TURN
TURNS = np.exp(1j * _RADIANS * np.arange(TURN)).astype(np.complex64)


def _codes(cuts: ArrayLike) -> Bytes:
    """Give each angle a bit for its side of each of eight cuts, so that like angles share bits."""
    sides = np.sin(_RADIANS * np.arange(TURN)[:, None] - np.radians(cuts)) > 0
    return np.packbits(sides, axis=1).ravel()


# Ridges mostly run much as the minutia does, so their doubled angle is cut finest there.
_DIRECTION_CODES = _codes([-70, -42, -22, -7, 7, 22, 42, 70])
_PHASE_CODES = _codes(np.arange(0.5, 8) * 180 / 8)
_MISS = 4  # a bit that differs cancels this many, as a quarter do between unrelated minutiae


class Gallery(NamedTuple):
    """Each array has an entry for every template, padded with zeros to one size."""

    counts: NDArray[np.int64]
    clear: Floats  # how many clear minutiae they are worth
    ranks: NDArray[np.int64]  # of two templates, the lower is laid on the higher
    points: Floats  # X to TRUST, by minutia
    surroundings: Words  # the codes, then which of their bits are known, by minutia
    ridges: Bytes


def gallery_of(templates: Sequence[Template]) -> Gallery:
    """Lay out `templates`, which takes as long as a few comparisons for each."""
    count = len(templates)
    # The last row and column stay empty, and stand for all that lies outside.
    rows, columns = np.max([each.ridges.shape[:2] for each in templates], axis=0) + 1
    gallery = Gallery(
        counts=np.array([len(each.minutiae) for each in templates], np.int64),
        clear=np.array(
            [np.sum(t.minutiae[:, RELIABILITY] ** 2) + 1 for t in templates], np.float32
        ),
        ranks=np.array([_rank(each) for each in templates], np.int64),
        points=np.zeros((count, 5, MOST_MINUTIAE), np.float32),
        surroundings=np.zeros((count, 2 * _WORDS, MOST_MINUTIAE), np.uint64),
        ridges=np.zeros((count, rows, columns, 4), np.uint8),
    )
    for index, (minutiae, ridges) in enumerate(templates):
        gallery.ridges[index, : ridges.shape[0], : ridges.shape[1]] = ridges
        own = gallery.points[index], gallery.surroundings[index], gallery.ridges[index]
        _lay_out(np.array(minutiae, order="C"), *own)
    return gallery


def _rank(template: Template) -> int:
    """Order by area, then by content, so that a score does not depend on which comes first."""
    area = int(np.count_nonzero(template.ridges[..., CLARITY]))
    return area << 32 | zlib.crc32(template.minutiae.tobytes())


def _on_rings(rings: Sequence[tuple[int, int]]) -> tuple[NDArray, NDArray]:
    """Return the points as x + iy, and for each the index of the next on its ring."""
    places: list[complex] = []
    following: list[int] = []
    for ring, (radius, points) in enumerate(rings):
        following += [len(places) + (point + 1) % points for point in range(points)]
        places += list(radius * np.exp(2j * np.pi * (np.arange(points) + ring / 2) / points))
    return np.array(places, np.complex64), np.array(following)


_PLACES = _on_rings(_DIRECTION_RINGS + _PHASE_RINGS)[0]
_FOLLOWING = _on_rings(_PHASE_RINGS)[1]


@kernel(fastmath=True)
def _lay_out(minutiae: Floats, points: Floats, surroundings: Words, ridges: Bytes) -> None:
    values, known = np.empty(_SAMPLES, np.int64), np.empty(_SAMPLES, np.bool_)
    for index in range(len(minutiae)):
        x, y, angle = minutiae[index, COLUMN], minutiae[index, ROW], minutiae[index, ANGLE]
        heading = complex(math.cos(angle), math.sin(angle))
        points[X, index], points[Y, index] = x, y
        points[TRUST, index] = minutiae[index, RELIABILITY]
        points[COS, index], points[SIN, index] = heading.real, heading.imag
        for sample in range(_SAMPLES):
            place = complex(x, y) + _PLACES[sample] * heading
            row, column = cell_at(ridges, place.real, place.imag)
            normal = ridges[row, column, NORMAL]
            known[sample] = ridges[row, column, CLARITY] > _LEAST_CLARITY
            if sample < _DIRECTIONS:
                values[sample] = round(2 * (normal - angle / _RADIANS))
            else:
                side = 1 if (TURNS[normal] * heading.conjugate()).imag > 0 else -1
                values[sample] = side * phase_at(ridges, row, column, place.real, place.imag)
        for sample in range(_SAMPLES):
            code, other = _DIRECTION_CODES[values[sample] % TURN], sample
            if sample >= _DIRECTIONS:
                other = _DIRECTIONS + _FOLLOWING[sample - _DIRECTIONS]
                code = _PHASE_CODES[(values[sample] - values[other]) % TURN]
            if known[sample] and known[other]:
                word, shift = sample // 8, np.uint64(sample % 8 * 8)
                surroundings[word, index] |= np.uint64(code) << shift
                surroundings[_WORDS + word, index] |= np.uint64(255) << shift


@kernel(fastmath=True, inline="always")
def cell_at(ridges: Bytes, x: np.float32, y: np.float32) -> tuple[np.uint64, np.uint64]:
    """The nearest cell, or an empty one. As unsigned, what lies before the first is far beyond."""
    row = int(y / np.float32(CELL) + np.float32(1.5)) - 1
    column = int(x / np.float32(CELL) + np.float32(1.5)) - 1
    last_row, last_column = np.uint64(ridges.shape[0] - 1), np.uint64(ridges.shape[1] - 1)
    return min(np.uint64(row), last_row), min(np.uint64(column), last_column)


@kernel(fastmath=True, inline="always")
def phase_at(ridges: Bytes, row: np.uint64, column: np.uint64, x: np.float32, y: np.float32) -> int:
    """Carry a cell's phase on to a place near it."""
    normal = TURNS[ridges[row, column, NORMAL]]
    across = normal.real * (x - np.float32(column * CELL))
    across += normal.imag * (y - np.float32(row * CELL))
    rate = np.float32(ridges[row, column, RATE]) * np.float32(RADIANS_PER_RATE / _RADIANS)
    return ridges[row, column, PHASE] + int(across * rate)


@kernel
def likeness(ours: Words, count: int, theirs: Words, their_count: int) -> NDArray[np.int32]:
    """How alike the surroundings of each two minutiae are. Chance gives about 0, or less."""
    width = -(-their_count // 8) * 8  # so that no slow loop is needed for a remainder
    alike = np.empty((count, width), np.int32)
    for i in range(count):
        # As a tuple, they stay in registers.
        own: Any = to_fixed_tuple(ours[:, i], _ALL_WORDS)  # type: ignore[call-arg]
        for j in range(width):
            total = 0
            for word in range(_WORDS):
                known = own[_WORDS + word] & theirs[_WORDS + word, j]
                differ = known & (own[word] ^ theirs[word, j])
                total += _bit_count(known) - _MISS * _bit_count(differ)
            alike[i, j] = total
    return alike


@intrinsic
def _bit_count(_: Any, word: Any) -> Any:
    return int64(word), lambda _, builder, __, arguments: builder.ctpop(*arguments)
