"""Faults of scanners and their software that the layer networks were never trained on.

Each takes 8-bit voxels with axes (y, x, z) and a generator, and leaves the skin where it is.
"""

import io
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import gaussian_filter, gaussian_filter1d, median_filter

Volume = NDArray[np.uint8]
Artefact = Callable[[Volume, np.random.Generator], NDArray[np.number]]

UNSEEN: dict[str, Artefact] = {}


def _unseen(artefact: Artefact) -> Artefact:
    UNSEEN[artefact.__name__.replace("_", " ")] = artefact
    return artefact


def _range(volume: Volume) -> float:
    """From air to dermis, roughly."""
    return float(np.ptp(np.quantile(volume[0, ::4], (0.3, 0.95))))


def _grey(levels: NDArray[np.floating]) -> Volume:
    return levels.clip(0, 255).astype(np.uint8)


@_unseen
def oblique_fringes(volume, rng):
    x, z = np.ogrid[: volume.shape[1], : volume.shape[2]]
    wave = np.sin(rng.uniform(0.02, 0.2) * x + rng.uniform(0.1, 0.6) * z)
    return _grey(volume + 0.1 * _range(volume) * (1 + wave))


@_unseen
def mains_hum(volume, rng):
    phase = rng.uniform(0.1, 1) * np.arange(volume.shape[0] * volume.shape[1])
    return _grey(volume + 0.15 * _range(volume) * (1 + np.sin(phase)).reshape(len(volume), -1, 1))


@_unseen
def jpeg(volume, rng):
    def saved(bscan):
        file = io.BytesIO()
        Image.fromarray(bscan).save(file, "JPEG", quality=25)
        return np.asarray(Image.open(file))

    return np.stack([saved(bscan) for bscan in volume])


@_unseen
def equalised_histogram(volume, rng):
    return _grey(255 * np.bincount(volume.ravel(), minlength=256).cumsum() / volume.size)[volume]


@_unseen
def sixteen_levels(volume, rng):
    return volume & 0xF0


@_unseen
def despeckled(volume, rng):
    return median_filter(volume, (1, 3, 5))


@_unseen
def sharpened(volume, rng):
    return _grey(2.0 * volume - gaussian_filter(volume.astype(np.float32), (0, 2, 6)))


@_unseen
def salt_and_pepper(volume, rng):
    chance = rng.random(volume.shape, np.float32)
    return np.where(chance < 0.02, 255, volume * (chance < 0.98)).astype(np.uint8)


@_unseen
def shadows_of_hairs(volume, rng):
    lit = np.ones(volume.shape[1])
    for x in rng.integers(len(lit), size=len(lit) // 70):
        lit[x : x + 5] = 0.5
    return _grey(volume * lit[:, None])


@_unseen
def depth_compensation(volume, rng):
    return _grey(volume * np.linspace(0.6, 1.5, volume.shape[2]))


@_unseen
def mean_ascan_subtracted(volume, rng):
    """Software takes fixed patterns out this way, and with them a part of flat skin."""
    return volume - 0.5 * volume.mean(axis=1, keepdims=True, dtype=np.float32)


@_unseen
def side_lobes(volume, rng):
    lobes = np.maximum(np.roll(volume, 14, axis=2), np.roll(volume, -14, axis=2))
    return np.maximum(volume, _grey(lobes - 0.8 * _range(volume)))


@_unseen
def drifting_black(volume, rng):
    drift = gaussian_filter1d(rng.standard_normal(volume.shape[:2]), 12)
    return volume + (0.2 * _range(volume) * drift / drift.std())[..., None]
