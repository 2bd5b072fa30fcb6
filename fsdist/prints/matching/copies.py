"""Whether two prints are one picture, saved twice.

A finger never lands twice with the same stretch, wetness and outline. So a copy is a print that
one affine map lays on the other, with next to nothing left between their grey levels.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from fsdist.prints.images import Grey
from fsdist.prints.matching.flow import Floats

LEAST_COPY_SCORE = 10  # a badly compressed copy of a poor spoof scored just over this
MOST_DIFFERENCE = 0.4  # copies have up to 0.3; and other real touches 0.7 or more

_LEAST_PAIRS = 3  # two minutiae fit any turn, shift and zoom
_MOST_MISS = 2.0  # pixels: the median by which a copy's minutiae miss a turn, shift and zoom
_BLUR = 1.3  # pixels: hides JPEG's artefacts and a resampling's blur, but not the ridges
_MARGIN = 5  # pixels: the blur reads past a crop's edge
_SAMPLES = 3000  # about so many pixels are compared, which tells the difference to a few percent
_LEAST_OVERLAP = 3600  # pixels, or 3 mm square
_ROUNDS = 4  # the minutiae are good to a pixel, and then each round squares the error


def lies_rigidly(here: NDArray, there: NDArray) -> bool:
    """Whether paired minutiae, as x + iy, fit well enough for the pixels to be worth a look."""
    if len(here) < _LEAST_PAIRS:
        return False
    zoom, shift = _similarity(here, there)
    return bool(np.median(np.abs(zoom * here + shift - there)) <= _MOST_MISS)


def softened(image: Grey) -> Floats:
    """Prepare a print at 500 ppi for `difference`."""
    return ndimage.gaussian_filter(image, _BLUR, output=np.float32, truncate=3)


def difference(image: Floats, other: Floats, here: NDArray, there: NDArray) -> float:
    """Return how far the prints differ where they overlap, as a share of their contrast.

    Both are `softened`. The paired minutiae give a first map, which the pixels then refine (Lucas
    and Kanade, 1981). A change of brightness, contrast, gamma or sharpness is no difference.
    """
    zoom, shift = _similarity(here, there)
    spacing = max(1, round(math.sqrt(min(image.size, other.size) / _SAMPLES)))
    inner = np.s_[_MARGIN:-_MARGIN:spacing]
    ours = image[inner, inner].ravel().astype(float) / 255
    y, x = np.indices(image.shape, np.int32)[:, inner, inner].reshape(2, -1)
    places = zoom * (x + 1j * y) + shift
    inside = (np.minimum(places.real, places.imag) >= _MARGIN) & (
        np.maximum(places.real - other.shape[1], places.imag - other.shape[0]) < -_MARGIN
    )
    if inside.sum() * spacing**2 < _LEAST_OVERLAP:
        return np.inf
    places, ours = places[inside], ours[inside]
    affine = np.stack([np.ones(len(places)), x[inside] / 256, y[inside] / 256], axis=1)
    sharpness = ndimage.laplace(image)[inner, inner].ravel()[inside] / 255
    tones = np.column_stack([np.vander(ours, 4), sharpness])
    fields = other, *np.gradient(other)
    for _ in range(_ROUNDS):
        seen, by_y, by_x = (
            ndimage.map_coordinates(field, [places.imag, places.real], order=1, mode="nearest")
            for field in fields
        )
        terms = np.hstack([-by_x[:, None] * affine, -by_y[:, None] * affine, tones])
        step = np.linalg.lstsq(terms.T @ terms, terms.T @ seen)[0]
        places = places + affine @ (step[:3] + 1j * step[3:6])
    # The slope measures the ridges alone, whatever the shading or the share of bare glass.
    contrast = np.sqrt(np.mean(by_x**2 + by_y**2))
    return float(np.std(seen - terms @ step) / max(contrast, 1e-6))


def _similarity(here: NDArray, there: NDArray) -> tuple[complex, complex]:
    """Fit there = zoom * here + shift, and fit again without the worst third of the pairs."""
    terms = np.stack([here, np.ones_like(here)], axis=1)
    misses = np.abs(terms @ np.linalg.lstsq(terms, there)[0] - there)
    best = misses <= np.quantile(misses, 2 / 3, method="higher")
    zoom, shift = np.linalg.lstsq(terms[best], there[best])[0]
    return complex(zoom), complex(shift)
