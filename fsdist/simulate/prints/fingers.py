"""People's fingers, and the spoofs cast from them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from fsdist.simulate.prints.fields import Field, smooth_noise, spots
from fsdist.simulate.prints.ridges import SKIN_PIXEL_MM, grow_ridges

_LEAST_PORE_GAP_MM = 0.2
_HALF_SIZE_MM = {"thumb": (8.0, 6.3), "index": (7.2, 5.2)}
FINGERS = tuple(_HALF_SIZE_MM)


class Person(NamedTuple):
    """What all of one subject's fingers share."""

    period_mm: float
    pore_width_mm: float
    pore_depth: float
    moisture: float
    sweat_rate: float
    roughness: float


@dataclass(frozen=True)
class Finger:
    """A surface that can touch the sensor: live skin, or a cast of it."""

    height: Field  # about 1 on crests and -1 in valleys, on a grid of SKIN_PIXEL_MM
    pores: NDArray  # (y, x) in mm from the middle
    pore_widths_mm: NDArray
    pore_depths: NDArray
    pore_flows: NDArray  # how fast each pore sweats
    half_size_mm: tuple[float, float]
    wetting: float  # how far down the ridges' flanks the glass is wetted
    softness: float  # how much more is wetted under pressure
    darkness: float


class _Material(NamedTuple):
    """The range of each trait over casts. They overlap those of skin, as good spoofs do."""

    pores_kept: tuple[float, float]
    bubbles: tuple[int, int]
    roughness: tuple[float, float]
    wetting: tuple[float, float]
    softness: tuple[float, float]


_MATERIALS = {
    "latex": _Material((0.05, 0.45), (5, 60), (0.1, 0.28), (-0.25, 0.25), (0.1, 0.25)),
    "silicone": _Material((0.3, 0.85), (0, 25), (0.02, 0.14), (-0.05, 0.4), (0.15, 0.35)),
}
MATERIALS = tuple(_MATERIALS)


def make_person(rng: np.random.Generator) -> Person:
    return Person(
        period_mm=rng.uniform(0.42, 0.54),
        pore_width_mm=rng.uniform(0.032, 0.048),
        pore_depth=rng.uniform(1.1, 1.9),
        moisture=rng.uniform(-0.35, 0.1),
        sweat_rate=rng.uniform(0.35, 1.3),
        roughness=rng.uniform(0.05, 0.16),
    )


def make_finger(rng: np.random.Generator, person: Person, name: str = "index") -> Finger:
    """Return one of a person's live `FINGERS`."""
    ridges = grow_ridges(rng, person.period_mm)
    pores = _pores_on_crests(rng, ridges)
    grain = person.roughness * smooth_noise(rng, ridges.shape, 0.13 / SKIN_PIXEL_MM)
    half_length, half_width = np.multiply(_HALF_SIZE_MM[name], rng.uniform(0.9, 1.1))
    return Finger(
        height=ridges + grain - _creases(rng, ridges.shape),
        pores=pores,
        pore_widths_mm=person.pore_width_mm * rng.uniform(0.75, 1.3, len(pores)),
        pore_depths=person.pore_depth * rng.uniform(0.7, 1.2, len(pores)),
        pore_flows=person.sweat_rate * rng.random(len(pores)) ** 2,
        half_size_mm=(half_length, half_width),
        wetting=person.moisture + rng.normal(0, 0.05),
        softness=rng.uniform(0.25, 0.4),
        darkness=rng.uniform(0.7, 0.9),
    )


def cast_spoof(rng: np.random.Generator, finger: Finger, material: str) -> Finger:
    """Cast `finger` in one of `MATERIALS`. Pores fill in, air is trapped, and nothing sweats."""
    traits = _MATERIALS[material]
    shape = finger.height.shape
    bubbles = rng.integers(*traits.bubbles)
    air = spots(
        shape,
        rng.random((bubbles, 2)) * shape,
        rng.uniform(0.05, 0.16, bubbles) / SKIN_PIXEL_MM,
        np.full(bubbles, 3),
    )
    moulded = ndimage.gaussian_filter(finger.height, rng.uniform(0.02, 0.045) / SKIN_PIXEL_MM)
    grain = rng.uniform(*traits.roughness) * smooth_noise(rng, shape, 0.16 / SKIN_PIXEL_MM)
    dents = rng.uniform(0.03, 0.15) * smooth_noise(rng, shape, 1.5 / SKIN_PIXEL_MM)
    kept = rng.random(len(finger.pores)) < rng.uniform(*traits.pores_kept)
    return replace(
        finger,
        height=1.1 * moulded + grain + dents - air,
        pores=finger.pores[kept],
        pore_widths_mm=finger.pore_widths_mm[kept],
        pore_depths=finger.pore_depths[kept] * rng.uniform(0.65, 1),
        pore_flows=np.zeros(kept.sum()),
        wetting=rng.uniform(*traits.wetting),
        softness=rng.uniform(*traits.softness),
        darkness=rng.uniform(0.7, 0.95),
    )


def _pores_on_crests(rng: np.random.Generator, ridges: Field) -> NDArray:
    bumpy = ridges + 0.06 * rng.standard_normal(ridges.shape, dtype=np.float32)
    window = 2 * round(_LEAST_PORE_GAP_MM / SKIN_PIXEL_MM) - 1
    tops = np.argwhere((bumpy == ndimage.maximum_filter(bumpy, window)) & (ridges > 0.6))
    return (tops - np.divide(ridges.shape, 2)) * SKIN_PIXEL_MM


def _creases(rng: np.random.Generator, shape: tuple[int, ...]) -> Field:
    y, x = (np.arange(side, dtype=np.float32) * SKIN_PIXEL_MM for side in shape)
    depth = np.zeros(shape, np.float32)
    for _ in range(rng.poisson(2)):
        from_x = x - rng.uniform(0, x[-1])
        path = rng.uniform(0.3, 0.9) * y[-1] + rng.normal(0, 0.3) * from_x
        across = (y[:, None] - path) / rng.uniform(0.07, 0.16)
        depth += 2 * np.exp(-(across**2) - (from_x / rng.uniform(2, 6)) ** 2)
    return depth
