"""Patterns on the skin: ridges with their minutiae, and smooth random texture."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fsdist.simulate.oct.traits import Traits

Map = NDArray[np.floating]

MINUTIAE_PER_MM2 = 0.2


class Field(NamedTuple):
    """Where each A-scan meets the finger, in µm from the centre of the field."""

    y: Map  # (rows, 1)
    x: Map  # (columns,)
    slip_x: Map  # (rows, 1); a slip along y is already in `y`

    @property
    def across(self) -> Map:
        return self.x + self.slip_x


def texture(rng: np.random.Generator, field: Field, wavelength_um: float) -> Map:
    """Return a smooth random map with unit deviation, as a sum of plane waves."""
    count = 32
    k_y, k_x = rng.normal(0, 2 * np.pi / wavelength_um / np.sqrt(2), (2, count)).astype(np.float32)
    by_row = field.y * k_y + field.slip_x * k_x + rng.uniform(0, 2 * np.pi, count).astype("f4")
    by_column = k_x[:, None] * field.x
    waves = np.cos(by_row) @ np.cos(by_column) - np.sin(by_row) @ np.sin(by_column)
    return waves * np.float32(np.sqrt(2 / count))


def ridge_wave(rng: np.random.Generator, field: Field, traits: Traits) -> Map:
    """Return the ridges, from 1 on a crest to -1 in a valley."""
    sin, cos = float(np.sin(traits.ridge_angle)), float(np.cos(traits.ridge_angle))
    along = field.across * cos + field.y * sin
    distance = field.y * cos - field.across * sin
    phase = np.full(along.shape, rng.uniform(0, 2 * np.pi), np.float32)
    if traits.ridge_bend:
        # Ridges circle a core. Stretched to a half-line it makes a loop, else a whorl.
        core_um = 1500 / traits.ridge_bend**2 - 1000
        if rng.random() < 0.5:
            along = np.maximum(along, 0)
        distance = np.hypot(along * rng.uniform(0.8, 1), distance + core_um)
        distance += 90 * texture(rng, field, 6000) + 10 * texture(rng, field, 900)
        phase += _minutiae(rng, field)
    return np.cos(phase + distance * (2 * np.pi / traits.ridge_period_um))


def _minutiae(rng: np.random.Generator, field: Field) -> Map:
    """Return a phase with one turn round each minutia, which ends or splits a ridge there."""
    height, width = float(np.ptp(field.y)), float(np.ptp(field.x))
    phase = np.zeros((len(field.y), len(field.x)), np.float32)
    across = field.across
    for index in range(rng.poisson(MINUTIAE_PER_MM2 * height * width / 1e6)):
        y, x = rng.uniform(-0.5, 0.5) * height, rng.uniform(-0.5, 0.5) * width
        phase += (-1) ** index * np.arctan2(field.y - y, across - x)
    return phase
