"""How the details of a print repeat and bunch over a few ridges: a scattering transform.

A patch that is turned to its ridges is filtered and rectified into maps of detail, and each map's
power is measured in bands of frequency along and across the ridges. This sees breaks, beads and
wavering edges at a scale that the patterns are too small for, and that compression leaves alone.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from fsdist.compiling import kernel
from fsdist.prints.images import Grey, resample
from fsdist.prints.texture.cells import CELL, Cells, Floats, Region, spread_over
from fsdist.prints.texture.patterns import cosine_waves

_PPI = 500  # what is measured has a size in mm, so finer prints are reduced
_SIDE = 16  # samples
_SPACING = 1.6  # pixels, so that a patch is 1.3 mm wide: about three ridges
_BAND_EDGES = (0, 1, 2, 4, 7, 11)  # waves of the cosine transform; faster ones are mostly noise
_MAPS = 10
_LEAST_POWER = 1e-3  # of the local contrast, so that a saturated patch has a logarithm
_PATCHES_AT_ONCE = 64  # their maps stay in the processor's cache

METHOD_VERSION = 1
LENGTH = 2 * _MAPS * (len(_BAND_EDGES) - 1) ** 2


def describe_scattering(
    image: Grey, ppi: float, cells: Cells, regions: Sequence[Region], most_patches: int = 512
) -> Floats:
    """Return `LENGTH` numbers for each region: the mean and the deviation of each log power."""
    places = spread_over(np.logical_or.reduce(regions), most_patches)
    at = tuple(places.T)
    centres = ((places + 0.5) * CELL * _PPI / ppi - 0.5).astype(np.float32)
    grey = resample(image, ppi, _PPI)
    local = centres, cells.across[at], cells.brightness[at], cells.contrast[at]
    powers = np.hstack(
        [
            _band_powers(_details(grey, *(each[i : i + _PATCHES_AT_ONCE] for each in local)))
            for i in range(0, len(places), _PATCHES_AT_ONCE)
        ]
    )
    logs = np.log(powers + np.float32(_LEAST_POWER))
    # A region too small to get a patch stands for them all.
    weights = np.array([region[at] for region in regions], np.float32).T + np.float32(1e-6)
    weights /= weights.sum(axis=0)
    centre = logs.mean(axis=1, keepdims=True)
    logs -= centre
    means = logs @ weights
    deviations = np.sqrt(np.maximum(np.square(logs) @ weights - means**2, 0))
    return np.vstack([means + centre, deviations]).T


def _band_powers(maps: Floats) -> Floats:
    """Turn (along, across, map, patch) into a row for each pair of bands and each map."""
    waves, bands = _waves_and_bands()
    spectra = _both_ways(waves, maps)
    return _both_ways(bands, np.square(spectra, out=spectra)).reshape(-1, maps.shape[-1])


def _both_ways(matrix: Floats, maps: Floats) -> Floats:
    return matrix @ (matrix @ maps.reshape(len(maps), -1)).reshape(len(matrix), len(maps), -1)


@cache
def _waves_and_bands() -> tuple[Floats, Floats]:
    waves = cosine_waves(_SIDE)[: _BAND_EDGES[-1]]
    widths = np.diff(_BAND_EDGES)
    bands = np.diag(1 / widths).repeat(widths, axis=1).astype(np.float32)
    return waves / np.linalg.norm(waves, axis=1, keepdims=True), bands


@kernel(fastmath=True)
def _details(
    image: Grey, centres: Floats, angles: Floats, brightness: Floats, contrast: Floats
) -> NDArray[np.float32]:
    """Return the maps of detail of a patch around each centre, as (along, across, map, patch)."""
    patches = _turned_patches(image, centres, angles)
    count, zero = len(centres), np.float32(0)
    for along in range(_SIDE + 2):
        for across in range(_SIDE + 2):
            for i in range(count):
                patches[along, across, i] -= brightness[i]
                patches[along, across, i] /= contrast[i]
    maps = np.empty((_SIDE, _SIDE, _MAPS, count), np.float32)
    for v in range(_SIDE):
        for u in range(_SIDE):
            here, left, right = patches[v + 1, u + 1], patches[v + 1, u], patches[v + 1, u + 2]
            before, after = patches[v, u + 1], patches[v + 2, u + 1]
            # Short loops with few outputs are those that the compiler vectorises.
            for i in range(count):
                maps[v, u, 0, i] = here[i]
                maps[v, u, 1, i] = max(here[i], zero)  # valleys
                maps[v, u, 2, i] = max(-here[i], zero)  # ridges
            for i in range(count):
                maps[v, u, 3, i] = abs(right[i] - left[i])  # edges
                maps[v, u, 4, i] = abs(left[i] + right[i] - here[i] - here[i])  # crests
            for i in range(count):
                slope = abs(after[i] - before[i])
                maps[v, u, 5, i] = slope  # breaks
                maps[v, u, 6, i] = slope if here[i] > 0 else zero  # bridges over a valley
            for i in range(count):
                bend = before[i] + after[i] - here[i] - here[i]
                on_ridge = bend if here[i] < 0 else zero
                maps[v, u, 7, i] = abs(bend)  # grain
                maps[v, u, 8, i] = max(on_ridge, zero)  # beads of sweat
                maps[v, u, 9, i] = max(-on_ridge, zero)  # pores and bubbles
    return maps


@kernel(fastmath=True)
def _turned_patches(image: Grey, centres: Floats, angles: Floats) -> NDArray[np.float32]:
    """Interpolate patches with a margin of one sample. Beyond the image, its border repeats."""
    grey, width, one = image.ravel(), np.uint32(image.shape[1]), np.uint32(1)
    last_y, last_x = np.float32(image.shape[0] - 1.01), np.float32(image.shape[1] - 1.01)
    count, zero, spacing = len(centres), np.float32(0), np.float32(_SPACING)
    patches = np.empty((_SIDE + 2, _SIDE + 2, count), np.float32)
    sines, cosines, downs, rights, ys, xs = np.empty((6, count), np.float32)
    firsts = np.empty(count, np.uint32)
    for i in range(count):
        sines[i], cosines[i] = spacing * np.sin(angles[i]), spacing * np.cos(angles[i])
        ys[i], xs[i] = centres[i, 0], centres[i, 1]
    for along in range(_SIDE + 2):
        for across in range(_SIDE + 2):
            v, u = np.float32(along - (_SIDE + 1) / 2), np.float32(across - (_SIDE + 1) / 2)
            for i in range(count):
                y = min(max(ys[i] + u * sines[i] + v * cosines[i], zero), last_y)
                x = min(max(xs[i] + u * cosines[i] - v * sines[i], zero), last_x)
                top, left = np.floor(y), np.floor(x)
                downs[i], rights[i] = y - top, x - left
                firsts[i] = np.uint32(top) * width + np.uint32(left)
            for i in range(count):
                at = firsts[i]
                a, b = np.float32(grey[at]), np.float32(grey[at + one])
                c, d = np.float32(grey[at + width]), np.float32(grey[at + width + one])
                upper, lower = a + rights[i] * (b - a), c + rights[i] * (d - c)
                patches[along, across, i] = upper + downs[i] * (lower - upper)
    return patches
