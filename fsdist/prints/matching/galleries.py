"""Templates laid out for comparing, with a description of each minutia's surroundings.

The description is read on rings that turn with the minutia. It holds the ridges' direction, as
Tico and Kuosmanen (2003) propose, and the step in their phase from each point to the next. It
does not look at other minutiae.
"""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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

X, Y, COS, SIN, TRUST = range(5)

# (radius in pixels, points). Skin stretches, so the phase holds only near the minutia.
_DIRECTION_RINGS = ((16, 8), (32, 12), (54, 14))
_PHASE_RINGS = ((13, 8), (26, 12))
_DIRECTIONS = sum(points for _, points in _DIRECTION_RINGS)
_SAMPLES = _DIRECTIONS + sum(points for _, points in _PHASE_RINGS)
_LEAST_CLARITY = 40  # of 255: below it a sample is noise

# Two samples gain up to the first number, less their difference, but lose no more at the second.
_DIRECTION_GAIN, _PHASE_GAIN = (14, 32), (48, 80)
_LANES = 32  # a row of this length needs no slow loop for its remainder


class Gallery(NamedTuple):
    """Each array has an entry for every template, padded with zeros to one size."""

    counts: NDArray[np.int64]
    ranks: NDArray[np.int64]  # of two templates, the lower is laid on the higher
    points: Floats  # X to TRUST, by minutia
    surroundings: Bytes  # the value and whether it is known, by sample and minutia
    ridges: Bytes


def gallery_of(templates: Sequence[Template]) -> Gallery:
    """Lay out `templates`, which takes as long as a few comparisons for each."""
    count = len(templates)
    # The last row and column stay empty, and stand for all that lies outside.
    rows, columns = np.max([each.ridges.shape[:2] for each in templates], axis=0) + 1
    gallery = Gallery(
        counts=np.array([len(each.minutiae) for each in templates], np.int64),
        ranks=np.array([_rank(each) for each in templates], np.int64),
        points=np.zeros((count, 5, MOST_MINUTIAE), np.float32),
        surroundings=np.zeros((count, 2, _SAMPLES, MOST_MINUTIAE), np.uint8),
        ridges=np.zeros((count, rows, columns, 4), np.uint8),
    )
    for index, (minutiae, ridges) in enumerate(templates):
        gallery.ridges[index, : ridges.shape[0], : ridges.shape[1]] = ridges
        x, y, angle, trust = minutiae.T[[COLUMN, ROW, ANGLE, RELIABILITY]]
        gallery.points[index, :, : len(x)] = x, y, np.cos(angle), np.sin(angle), trust
        described = _surroundings(gallery.ridges[index], x + 1j * y, angle)
        gallery.surroundings[index, :, :, : len(x)] = described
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


def _surroundings(ridges: Bytes, places: NDArray, angles: Floats) -> Bytes:
    heading = np.exp(1j * angles)
    samples = places + _PLACES[:, None] * heading
    rows = np.rint(samples.imag / CELL).astype(int).clip(-1, ridges.shape[0] - 1)
    columns = np.rint(samples.real / CELL).astype(int).clip(-1, ridges.shape[1] - 1)
    cells = np.moveaxis(ridges[rows, columns], -1, 0).astype(np.float32)
    normal, phase = cells[[NORMAL, PHASE]] * (2 * np.pi / TURN)
    known = cells[CLARITY] > _LEAST_CLARITY

    carrier = np.exp(1j * normal) * cells[RATE] * RADIANS_PER_RATE
    phase = phase + (carrier.conj() * (samples - CELL * (columns + 1j * rows))).real
    phase = (phase * np.sign((carrier * heading.conj()).imag))[_DIRECTIONS:]
    values = np.concatenate([2 * (normal - angles)[:_DIRECTIONS], phase - phase[_FOLLOWING]])
    known[_DIRECTIONS:] &= known[_DIRECTIONS:][_FOLLOWING]
    return np.stack([np.rint(values * TURN / (2 * np.pi)).astype(int), known]).astype(np.uint8)


@kernel
def likeness(ours: Bytes, count: int, theirs: Bytes, their_count: int) -> NDArray[np.int16]:
    """How alike the surroundings of each two minutiae are. Chance gives less than 0."""
    width = -(-their_count // _LANES) * _LANES
    alike = np.zeros((count, width), np.int16)
    for minutia in range(count):
        for sample in range(_SAMPLES):
            if not ours[1, sample, minutia]:
                continue
            value, is_direction = ours[0, sample, minutia], sample < _DIRECTIONS
            gain, worst = _DIRECTION_GAIN if is_direction else _PHASE_GAIN
            weight = 2 if is_direction else 1
            for other in range(width):
                difference = np.int16(abs(np.int16(np.int8(theirs[0, sample, other] - value))))
                gained = np.int16(np.int16(gain) - min(difference, np.int16(worst))) * weight
                alike[minutia, other] += np.int16(gained) * theirs[1, sample, other]
    return alike
