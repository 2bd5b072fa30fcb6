"""Separable filters on small maps. SciPy has them too, but takes longer to load than they run."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fsdist.oct.compiled import Indices, Mask, kernel

Map = NDArray[np.floating]


class Taps(NamedTuple):
    """A filter along one axis: output i weighs the inputs from `first[i]` on."""

    first: Indices
    weights: Map

    def part(self, start: int, stop: int) -> "Taps":
        return Taps(self.first[start:stop], self.weights[start:stop])


def taps_at(centres: Map, length: int, sigma: float = 0) -> Taps:
    """Sample an axis at `centres`: through a Gaussian, or linearly where that is narrower."""
    centres = np.clip(centres, 0, length - 1)
    reach = max(2.5 * sigma, 1)
    count = min(length, int(np.ceil(2 * reach)))
    first = np.clip(np.floor(centres - reach + 1).astype(np.intp), 0, length - count)
    distance = np.abs(first[:, None] + np.arange(count) - centres[:, None])
    weights = np.exp(-0.5 * (distance / sigma) ** 2) if sigma > 0.4 else (1 - distance).clip(0)
    return Taps(first, (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32))


@lru_cache(maxsize=64)
def resampling_taps(length: int, count: int, sigma: float = 0) -> Taps:
    """Cover an axis with `count` pixels."""
    return taps_at((np.arange(count) + 0.5) * length / count - 0.5, length, sigma)


def filtered(image: Map, along_y: Taps, along_x: Taps) -> Map:
    return _filter(np.ascontiguousarray(image, np.float32), *along_y, *along_x)


def blur(image: Map, sigma_y: float, sigma_x: float | None = None) -> Map:
    """Apply a Gaussian. A wide one is taken at fewer points, and interpolated between them."""
    down_y, up_y = _blurring_taps(image.shape[0], sigma_y)
    down_x, up_x = _blurring_taps(image.shape[1], sigma_y if sigma_x is None else sigma_x)
    blurred = filtered(image, down_y, down_x)
    return blurred if blurred.shape == image.shape else filtered(blurred, up_y, up_x)


@lru_cache(maxsize=64)
def _blurring_taps(length: int, sigma: float) -> tuple[Taps, Taps]:
    count = min(length, 2 + int(length / max(1, 0.6 * sigma)))
    down = taps_at(np.linspace(0, length - 1, count), length, sigma)
    return down, taps_at(np.linspace(0, count - 1, length), count)


class MaskedBlur:
    """A blur that sees only what lies within a mask."""

    def __init__(self, mask: Mask, sigma_y: float, sigma_x: float | None = None) -> None:
        self._mask = mask
        self._sigmas = sigma_y, sigma_x
        self._scale = 1 / (blur(mask.astype(np.float32), *self._sigmas) + 1e-6)

    def __call__(self, image: Map) -> Map:
        return blur(np.where(self._mask, image, 0), *self._sigmas) * self._scale


@kernel
def median_of_three_rows(image: Map) -> Map:
    """Remove what lies in one B-scan only, such as a faulty A-scan. The skin's edge is kept."""
    rows, columns = image.shape
    cleaned = np.empty((rows, columns), np.float32)
    for y in range(rows):
        above, here, below = image[max(y - 1, 0)], image[y], image[min(y + 1, rows - 1)]
        for x in range(columns):
            middle = max(min(above[x], here[x]), min(max(above[x], here[x]), below[x]))
            cleaned[y, x] = here[x] if np.isnan(above[x] + here[x] + below[x]) else middle
    return cleaned


def or_zero(values: Map) -> Map:
    return np.where(np.isnan(values), 0, values)


def row_medians(image: Map) -> Map:
    """Return the median of the numbers in each row, or NaN; many times faster than nanmedian."""
    counts = np.isfinite(image).sum(axis=1)
    ordered, rows = np.sort(image, axis=1), np.arange(len(image))
    return (ordered[rows, np.maximum(counts - 1, 0) // 2] + ordered[rows, counts // 2]) / 2


def median(values: Map) -> float:
    return float(row_medians(values.reshape(1, -1))[0]) if values.size else np.nan


@kernel
def _filter(image: Map, first_y: Indices, along_y: Map, first_x: Indices, along_x: Map) -> Map:
    return _filter_and_turn(_filter_and_turn(image, first_y, along_y), first_x, along_x)


@kernel
def _filter_and_turn(image: Map, first: Indices, weights: Map) -> Map:
    """Filter along y, where whole rows add up in vector registers, and transpose."""
    columns = image.shape[1]
    turned = np.empty((columns, len(first)), np.float32)
    total = np.empty(columns, np.float32)
    for y in range(len(first)):
        for x in range(columns):
            total[x] = 0
        for tap in range(weights.shape[1]):
            weight, row = weights[y, tap], np.uintp(first[y] + tap)
            for x in range(columns):
                total[x] += weight * image[row, x]
        for x in range(columns):
            turned[x, y] = total[x]
    return turned
