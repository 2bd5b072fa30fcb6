"""Separable filters on small maps, as products of matrices.

SciPy has them too, but takes longer to load than they run, and cannot blur and resample at once.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Map = NDArray[np.floating]
Mask = NDArray[np.bool_]

_REACH = 2.5  # in deviations; a Gaussian is cut off there
_SMALL = 72  # pixels a side, up to which one product costs less than two thinner ones


def weights_at(centres: Map, length: int, sigma: float = 0) -> Map:
    """Sample an axis at `centres`: through a Gaussian, or linearly where that is narrower."""
    distance = np.abs(np.arange(length) - np.clip(centres, 0, length - 1)[:, None])
    if sigma > 0.4:
        weights = np.exp(-0.5 * (distance / sigma) ** 2) * (distance < _REACH * sigma)
    else:
        weights = np.maximum(1 - distance, 0)
    # In this order, BLAS takes both products of `filtered` without copying their factors.
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32, order="F")


@lru_cache(maxsize=64)
def resampling(length: int, count: int, sigma: float = 0) -> Map:
    """Return the matrix that covers an axis with `count` pixels."""
    return weights_at((np.arange(count) + 0.5) * length / count - 0.5, length, sigma)


def filtered(image: Map, along_y: Map, along_x: Map) -> Map:
    """Apply a matrix to each of the last two axes. The image must hold no NaN."""
    return along_y @ image.astype(np.float32, copy=False) @ along_x.T


def blur(image: Map, sigma_y: float, sigma_x: float | None = None) -> Map:
    """Apply a Gaussian. A wide one is taken at fewer points, and interpolated between them."""
    along_y, along_x = zip(
        image.shape[-2:], (sigma_y, sigma_y if sigma_x is None else sigma_x), strict=True
    )
    if max(image.shape[-2:]) <= _SMALL:
        return filtered(image, _blurring(*along_y), _blurring(*along_x))
    (down_y, up_y), (down_x, up_x) = smoothing(*along_y), smoothing(*along_x)
    blurred = filtered(image, down_y, down_x)
    return blurred if blurred.shape == image.shape else filtered(blurred, up_y, up_x)


@lru_cache(maxsize=64)
def smoothing(length: int, sigma: float) -> tuple[Map, Map]:
    """Return the matrices that take a Gaussian at few points, and that interpolate those."""
    count = min(length, 2 + int(length / max(1, 0.6 * sigma)))
    down = weights_at(np.linspace(0, length - 1, count), length, sigma)
    return down, weights_at(np.linspace(0, count - 1, length), count)


@lru_cache(maxsize=64)
def _blurring(length: int, sigma: float) -> Map:
    down, up = smoothing(length, sigma)
    return np.asfortranarray(up @ down)


class MaskedBlur:
    """A blur that sees only what lies within a mask."""

    def __init__(self, mask: Mask, sigma_y: float, sigma_x: float | None = None) -> None:
        self._mask = mask
        self._sigmas = sigma_y, sigma_x
        self._scale = 1 / (blur(mask.astype(np.float32), *self._sigmas) + 1e-6)

    def __call__(self, image: Map) -> Map:
        return blur(np.where(self._mask, image, 0), *self._sigmas) * self._scale


def median_of_three_rows(image: Map) -> Map:
    """Remove what lies in one B-scan only, such as a faulty A-scan. The skin's edge is kept."""
    cleaned = image.copy()
    above, here, below = image[:-2], image[1:-1], image[2:]
    middle = np.maximum(np.minimum(above, here), np.minimum(np.maximum(above, here), below))
    np.copyto(cleaned[1:-1], middle, where=~np.isnan(middle))
    return cleaned


def or_zero(values: Map) -> Map:
    return np.where(np.isnan(values), 0, values)


def row_means(image: Map) -> Map:
    """Return the mean of the numbers along the last axis, or NaN."""
    known, ones = image == image, np.ones(image.shape[-1], np.float32)
    counts = known.astype(np.float32) @ ones
    return np.where(known, image, 0) @ ones / np.where(counts > 0, counts, np.float32(np.nan))


def row_medians(image: Map) -> Map:
    """Return the median of the numbers in each row, or NaN; many times faster than nanmedian."""
    counts = np.isfinite(image).sum(axis=1)
    ordered, rows = np.sort(image, axis=1), np.arange(len(image))
    return (ordered[rows, np.maximum(counts - 1, 0) // 2] + ordered[rows, counts // 2]) / 2


def quantile(values: np.ndarray, share: float) -> float:
    """Return the value at a share of the sorted values that are not NaN, or NaN."""
    known = values[values == values]
    if not known.size:
        return np.nan
    rank = int(share * (known.size - 1))
    known.partition(rank)
    return float(known[rank])


def median(values: np.ndarray) -> float:
    return quantile(values, 0.5)
