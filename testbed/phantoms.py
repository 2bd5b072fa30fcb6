"""A second, plainer model of an OCT volume, so that no figure rests on one simulator's habits.

Unlike `fsdist.simulate.oct` it is linear in intensity, has a high and noisy floor, an inner
layer that is a cloud rather than a step, and slow shaking and tremor of other forms.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d

from fsdist.profile.scanner import PAPER_SHAPE

DEFECTS = ("tremor", "no_finger", "lifted", "shaken", "pressed")
_SUBVOXELS = 4


def phantom(
    seed: int, defect: str = "none", glass: bool = False, angle: float | None = None
) -> tuple[NDArray[np.uint8], NDArray[np.float64]]:
    """Return a volume of the paper's scanner, and its outer layer's depth at each A-scan."""
    rng = np.random.default_rng(seed)
    between = rng.uniform
    rows, columns, depth = PAPER_SHAPE
    y, x = np.ogrid[-rows // 2 : rows // 2, -columns // 2 : columns // 2]
    heading = between(0, np.pi) * (rng.random() > 0.2)
    heading = heading if angle is None else angle
    if glass and defect == "shaken":
        heading = between(0.2, np.pi - 0.2)  # a slip along straight ridges changes nothing
    across = x + (_slip(rng, rows)[:, None] if glass and defect == "shaken" else 0)
    distance = y * np.cos(heading) + across * np.sin(heading)
    distance = distance + rng.choice([0, 5]) * np.sin(across / between(25, 60) + y / 70)
    ridges = np.sin(2 * np.pi * distance / between(20, 30) + between(0, 7))
    ridges = np.tanh(1.5 * ridges) if rng.random() < 0.3 else ridges
    valleys = between(3, 6) * (1 - ridges)
    tilt = between(-0.15, 0.15) * x + between(-0.15, 0.15) * y
    pane = between(80, 170) + tilt / 2 + between(0, 8e-4) * (x**2 + y**2)
    if glass:
        radius = np.hypot(across - between(-25, 25), y - between(-25, 25))
        gap = np.maximum(radius - between(55, 130), 0) ** 2 * between(0.01, 0.06)
        outer = pane + gap + np.maximum(valleys - between(2, 5), 0)
    else:
        outer = pane + tilt / 2 + between(0, 3e-3) * x**2 + between(0, 2e-3) * y**2 + valleys

    moved = np.zeros((rows, 1))
    if defect == "tremor":
        moved[:, 0] = _tremor(rng, rows)
    if defect == "shaken" and not glass:
        moved[:, 0] = _shaking(rng, rows)
    if defect == "pressed":
        moved += between(-10, 24) - outer.min()
    outer, pane = outer + moved, pane + moved
    gone = {"no_finger": 0, "lifted": rng.integers(25, 180)}.get(defect, rows)
    outer[gone:] = np.nan

    z = np.arange(-2 * depth * _SUBVOXELS, 2 * depth * _SUBVOXELS) / _SUBVOXELS
    width, thickness = between(1.2, 3), between(25, 135)
    line = np.exp(-0.5 * (z / width) ** 2)
    skin = between(110, 220) * line + (z > 0) * between(8, 45) * np.exp(-abs(z) / between(80, 250))
    cloud = between(40, 100) * np.exp(-0.5 * ((z - thickness) / between(4, 9)) ** 2)
    where = np.nan_to_num(outer, nan=1.5 * depth)
    level = _moved(skin, where) + _moved(cloud, where) * np.float32(0.7 + 0.3 * ridges)[..., None]
    if glass:
        level += _moved(between(150, 255) * line, pane)
    level += between(3, 35)
    level *= _speckle(rng.choice([4, 12]))[:, seed % 50 :][:, :columns] * np.float32(
        between(0.5, 1.2)
    )
    volume = np.minimum(level, 255).astype(np.uint8)
    faulty = rng.random((rows, columns)) < between(0, 0.02)
    volume[faulty] = rng.integers(0, 256, (faulty.sum(), rng.choice([1, depth])))
    return volume, outer


def _moved(profile: NDArray[np.float64], to: NDArray[np.float64]) -> NDArray[np.float32]:
    depth = PAPER_SHAPE[2]
    windows = np.lib.stride_tricks.sliding_window_view(np.float32(profile), depth * _SUBVOXELS)
    return windows[:, ::_SUBVOXELS][np.rint((2 * depth - to) * _SUBVOXELS).astype(int)]


@cache
def _speckle(looks: int) -> NDArray[np.float32]:
    rows, columns, depth = PAPER_SHAPE
    shape = (rows, columns + 50, depth)
    return np.random.default_rng(0).standard_gamma(looks, shape, np.float32) / np.float32(looks)


def _tremor(rng: np.random.Generator, rows: int) -> NDArray[np.float64]:
    """Three voxels, as a deviation or as the largest move."""
    smooth = gaussian_filter1d(rng.standard_normal(rows), rng.uniform(1, 2.5))
    return (
        3
        * (
            rng.standard_normal(rows),
            rng.uniform(-1, 1, rows),
            rng.uniform(-1, 1, rows).repeat(3)[:rows],
            smooth / smooth.std(),
            np.sin(2 * np.pi * np.arange(rows) / rng.uniform(6, 14)),
        )[rng.integers(5)]
    )


def _shaking(rng: np.random.Generator, rows: int) -> NDArray[np.float64]:
    """Equation 10, with knots 10 or 30 B-scans apart."""
    spacing = rng.choice([10, 30])
    knots = np.arange(0, rows + spacing, spacing)
    slow = CubicSpline(knots, rng.uniform(-0.5, 0.5, len(knots)))(np.arange(rows))
    return rng.uniform(1.2, 3) * 30 * (slow + 0.25 * rng.uniform(-0.5, 0.5, rows))


def _slip(rng: np.random.Generator, rows: int) -> NDArray[np.float64]:
    """One jerk, or a jitter, of less than a ridge period."""
    if rng.random() < 0.5:
        return rng.uniform(7, 14) * (np.arange(rows) > rng.integers(50, 150))
    return rng.uniform(-8, 8, rows).repeat(rng.integers(1, 10))[:rows]
