"""Random fields and spots, the raw material of a simulated print."""

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Field = NDArray[np.float32]


def smooth_noise(rng: np.random.Generator, shape: tuple[int, ...], grain_pixels: float) -> Field:
    """Return noise with a deviation of about 1 that varies over `grain_pixels`."""
    knots = [math.ceil(side / grain_pixels) + 1 for side in shape]
    coarse = Image.fromarray(rng.standard_normal(knots, dtype=np.float32))
    return 1.2 * np.asarray(coarse.resize((shape[1], shape[0]), Image.Resampling.BICUBIC))


def spots(shape: tuple[int, ...], centres: NDArray, widths: NDArray, heights: NDArray) -> Field:
    """Sum Gaussian spots. `centres` are (row, column), and `widths` are deviations in pixels."""
    reach = math.ceil(2.5 * widths.max(initial=0))
    pixels = np.rint(centres).astype(int)[:, :, None] + np.arange(-reach, reach + 1)
    profiles = np.exp(-0.5 * ((pixels - centres[:, :, None]) / widths[:, None, None]) ** 2)
    last = np.array(shape)[:, None] - 1
    profiles[(pixels < 0) | (pixels > last)] = 0
    pixels = pixels.clip(0, last)
    index = pixels[:, 0, :, None] * shape[1] + pixels[:, 1, None, :]
    weights = heights[:, None, None] * profiles[:, 0, :, None] * profiles[:, 1, None, :]
    total = np.bincount(index.ravel(), weights.ravel(), minlength=math.prod(shape))
    return total.reshape(shape).astype(np.float32)
