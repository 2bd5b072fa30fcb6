"""A finger resting on an optical sensor, one frame a second."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from fsdist.simulate.prints.fields import Field, smooth_noise, spots
from fsdist.simulate.prints.fingers import Finger
from fsdist.simulate.prints.ridges import SKIN_PIXEL_MM

_FORCES = {"normal": 0.0, "high": 1.0}
PRESSURES = tuple(_FORCES)

_PLATEN_INCHES = (0.704, 0.576)
_SETTLING_SECONDS = 0.7
_SWEATING_SECONDS = 4.0
_SWEAT_REACH_MM = (0.09, 0.24)  # round a pore at first, and along its ridge in the end
_BLUR_PIXELS = 0.55
_NOISE_LEVELS = 2.5


class Touch(NamedTuple):
    """The frames of one touch, and the (row, column) of each pore that lies on the glass."""

    frames: list[NDArray[np.uint8]]
    pores: NDArray


def press(
    rng: np.random.Generator, finger: Finger, ppi: int, pressure: str = "normal", frames: int = 10
) -> Touch:
    """Place `finger` on the sensor at one of `PRESSURES`, and take a frame each second from 0."""
    shape = (round(_PLATEN_INCHES[0] * ppi), round(_PLATEN_INCHES[1] * ppi))
    pixel_mm = 25.4 / ppi
    force = _FORCES[pressure] + rng.normal(0, 0.2)
    height, pores, rim = _placed(rng, finger, shape, pixel_mm, force)

    height -= spots(shape, pores, finger.pore_widths_mm / pixel_mm, finger.pore_depths)
    height += rng.uniform(0.04, 0.12) * smooth_noise(rng, shape, 3 / pixel_mm)
    height += finger.wetting + finger.softness * force + rng.normal(0, 0.06)
    near, far = _sweat(finger, pores, shape, pixel_mm)
    lighting = rng.uniform(225, 245) + 3 * smooth_noise(rng, shape, 9 / pixel_mm)
    haste, creep = rng.uniform(0.1, 1), rng.uniform(0, 0.05)

    images = []
    for second in range(frames):
        unsettled = haste * math.exp(-second / _SETTLING_SECONDS)
        soaked = 1 - math.exp(-second / _SWEATING_SECONDS)
        sweat = (0.15 + 0.85 * soaked) * ((1 - soaked) * near + soaked * far)
        lift = 2.2 * (rim * (1 + 0.5 * unsettled)) ** 4 + 0.35 * unsettled - creep * soaked
        contact = 0.5 + 0.5 * np.tanh(3 * (height + 0.8 * sweat - lift))
        ink = contact * finger.darkness * (0.88 + 0.2 * np.minimum(sweat, 1))
        images.append(_photographed(rng, lighting * (1 - ink)))

    rim_at_pores = ndimage.map_coordinates(rim, pores.T, order=0, cval=np.inf)
    return Touch(images, pores[rim_at_pores < 1])


def _placed(
    rng: np.random.Generator, finger: Finger, shape: tuple[int, int], pixel_mm: float, force: float
) -> tuple[Field, NDArray, Field]:
    """Return the skin's height, its pores, and a field that is 1 on the contact's rim."""
    angle = rng.normal(0, 0.15)
    turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    stretch = 1 + 0.03 * force + rng.normal(0, 0.015, 2)
    to_skin_mm = turn * pixel_mm / stretch
    middle = np.divide(shape, 2) + rng.normal(0, 0.5, 2) / pixel_mm
    roll_mm = rng.normal(0, 0.7, 2)

    offset = (roll_mm - to_skin_mm @ middle) / SKIN_PIXEL_MM + np.divide(finger.height.shape, 2)
    height = ndimage.affine_transform(
        finger.height, to_skin_mm / SKIN_PIXEL_MM, offset, shape, order=1, cval=-1
    )
    pores = (finger.pores - roll_mm) @ np.linalg.inv(to_skin_mm).T + middle

    from_middle = (np.indices(shape) - middle[:, None, None]).astype(np.float32)
    half_size = np.multiply(finger.half_size_mm, 1.1 + 0.1 * force)
    along, across = np.tensordot((to_skin_mm / half_size[:, None]).astype("f4"), from_middle, 1)
    rim = along**2 + (across * (1 - 0.15 * along)) ** 2
    return height, pores, rim * (1 + 0.06 * smooth_noise(rng, shape, 3 / pixel_mm))


def _sweat(finger: Finger, pores: NDArray, shape: tuple[int, int], pixel_mm: float) -> list[Field]:
    """Return how wet the skin is when sweat first wells up, and when it has spread."""
    if not finger.pore_flows.any():
        return [np.zeros(shape, np.float32)] * len(_SWEAT_REACH_MM)
    wells = spots(shape, pores, np.full(len(pores), 0.6), finger.pore_flows / 0.6**2)
    reaches = [reach_mm / pixel_mm for reach_mm in _SWEAT_REACH_MM]
    return [ndimage.gaussian_filter(wells, reach, truncate=3) * reach**2 for reach in reaches]


def _photographed(rng: np.random.Generator, light: Field) -> NDArray[np.uint8]:
    seen = ndimage.gaussian_filter(light, _BLUR_PIXELS, radius=1)
    seen += _NOISE_LEVELS * rng.standard_normal(light.shape, dtype=np.float32)
    return np.rint(seen).clip(0, 255).astype(np.uint8)
