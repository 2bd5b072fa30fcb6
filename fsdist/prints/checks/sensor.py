"""What a sensor leaves in its prints: its grey scale, its sharpness and its noise."""

from functools import cache

import numpy as np

from fsdist.prints.checks.windows import windows_of
from fsdist.prints.images import Grey
from fsdist.prints.texture.cells import Cells, Floats
from fsdist.prints.texture.patterns import cosine_waves

_SIDE = 16  # pixels
_WINDOWS = 256
_RING_EDGES = (2, 3, 4, 5, 6, 7, 9, 11, 13, 15, 18)  # waves of the cosine transform
# Faster waves than this are the sensor's own, and differ along its rows and its columns.
_FINER_THAN_RIDGES = 11
_ROUNDING_POWER = 1 / 12  # of whole grey levels
_SATURATED = 4  # grey levels from black or white, which compression moves about as far
_PERCENTILES = (10, 50, 90)


def sensor_traits(image: Grey, cells: Cells) -> Floats:
    """Measure within the finger alone, so that cropping or padding changes little."""
    windows = windows_of(image, cells, _SIDE, _WINDOWS).reshape(-1, _SIDE**2)
    grey = windows.astype(np.float32).reshape(-1, _SIDE)
    waves, bands = _waves_and_bands()
    spectra = (waves @ (grey @ waves.T).reshape(-1, _SIDE, _SIDE)).reshape(-1, _SIDE**2)
    spectra[:, 0] = 0  # the mean grey is no wave
    powers = np.log(np.square(spectra) @ bands + _ROUNDING_POWER)
    levels = np.percentile([windows.min(axis=1), windows.max(axis=1)], _PERCENTILES, axis=1)
    saturated = [
        np.count_nonzero(at) / windows.size
        for at in (windows <= _SATURATED, windows >= 255 - _SATURATED)
    ]
    parts = powers.mean(axis=0), powers.std(axis=0), levels.ravel() / 32, 4 * np.sqrt(saturated)
    return np.concatenate(parts, dtype=np.float32)


@cache
def _waves_and_bands() -> tuple[Floats, Floats]:
    waves = cosine_waves(_SIDE) / np.linalg.norm(cosine_waves(_SIDE), axis=1, keepdims=True)
    down, across = np.indices((_SIDE, _SIDE)).reshape(2, -1)
    speed = np.hypot(down, across)
    direction = ((across > 2 * down) + 2 * (down > 2 * across)) * (speed >= _FINER_THAN_RIDGES)
    band = 3 * np.searchsorted(_RING_EDGES, speed, "right") + direction
    members = (band[:, None] == np.unique(band)).astype(np.float32)
    return waves, members / members.sum(axis=0)
