"""The adaptive pore model of Zhao, Zhang, Zhang and Luo (2010), as a bank of matched filters."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from fsdist.compiling import kernel
from fsdist.prints.images import Grey
from fsdist.prints.ridge_map import BLOCK, LEAST_PERIOD, MOST_PERIOD, RIDGE_PPI, Floats, RidgeMap

# Responses are bytes, since fresh memory for floats costs more than the filtering.
STEPS_PER_CONTRAST = 80

_SIGMAS_PER_PERIOD = 10
_LEAST_SIGMA = 0.7  # pixels; a narrower filter falls between them
_CLEAR_COHERENCE = 0.2
_DIRECTIONS = 16
_VECTOR = 32  # floats in one round of a vectorised loop
_PERIODS = np.arange(2 * LEAST_PERIOD, 2 * MOST_PERIOD + 1) / 2


def pore_response(image: Grey, ppi: float, ridges: RidgeMap) -> Grey:
    """Filter each touched block with its own model. Its contrast counts STEPS_PER_CONTRAST."""
    bank = _filter_bank(ppi)
    direction = np.rint(ridges.direction * (_DIRECTIONS / np.pi)).astype(np.int64) % _DIRECTIONS
    model = np.where(ridges.coherence >= _CLEAR_COHERENCE, direction, _DIRECTIONS)
    period = np.rint(2 * (ridges.period - LEAST_PERIOD)).astype(np.int64)
    choice = np.where(ridges.touched, period * (_DIRECTIONS + 1) + model, -1)
    padded = np.pad(image, bank.shape[-1] // 2, mode="reflect")
    response, block = np.zeros_like(image), BLOCK * ppi / RIDGE_PPI
    tile, sums = np.zeros((2, (int(block) + bank.shape[-1] + _VECTOR) ** 2), np.float32)
    gains = (STEPS_PER_CONTRAST / ridges.contrast).astype(np.float32)
    _filter_blocks(padded, bank, choice, gains, block, tile, sums, response)
    return response


def adaptive_model(along: NDArray, across: NDArray, sigma: float) -> NDArray:
    """A Gaussian across the ridge times one cosine wave along it, out to three sigmas."""
    inside = np.clip(3 * sigma + 0.5 - np.maximum(abs(along), abs(across)), 0, 1)
    window = inside * np.exp(-(across**2) / (2 * sigma**2))
    model = window * np.cos(np.pi * along / (3 * sigma))
    return model - window * model.sum() / window.sum()  # sampling leaves a small mean


def _isotropic_model(radius: NDArray, sigma: float) -> NDArray:
    """A difference of Gaussians, for blocks whose ridges have no clear direction."""
    centre, surround = (np.exp(-(radius**2) / (2 * width**2)) for width in (sigma, 2 * sigma))
    return centre / centre.sum() - surround / surround.sum()


@lru_cache(maxsize=8)
def _filter_bank(ppi: float) -> Floats:
    """For each period, a filter for each direction and then the isotropic one."""
    sigmas = np.maximum(_LEAST_SIGMA, _PERIODS * ppi / RIDGE_PPI / _SIGMAS_PER_PERIOD)
    reach = math.ceil(3 * sigmas[-1])
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    bank = []
    for sigma in sigmas:
        for angle in np.arange(_DIRECTIONS) * np.pi / _DIRECTIONS:
            cos, sin = math.cos(angle), math.sin(angle)
            bank.append(adaptive_model(x * cos + y * sin, y * cos - x * sin, sigma))
        bank.append(_isotropic_model(np.hypot(y, x), sigma))
    return np.array([model / model[model > 0].sum() for model in bank], np.float32)


@kernel(fastmath=True)
def _filter_blocks(
    padded: Grey,
    bank: Floats,
    choice: NDArray[np.int64],
    gains: Floats,
    block: float,
    tile: Floats,
    sums: Floats,
    response: Grey,
) -> None:
    """Copy each block and its margin into one flat run, so that a tap is one long vector loop."""
    size = bank.shape[1]
    rows, columns = response.shape
    for row in range(choice.shape[0]):
        top, bottom = int(row * block), min(rows, int((row + 1) * block))
        for column in range(choice.shape[1]):
            if choice[row, column] < 0:
                continue
            left, right = int(column * block), min(columns, int((column + 1) * block))
            width = right - left + size - 1
            for y in range(bottom - top + size - 1):
                for x in range(width):
                    tile[np.uint64(y * width + x)] = padded[top + y, np.uint64(left + x)]
            _correlate(tile, width, bank[choice[row, column]], sums, (bottom - top) * width)
            gain = gains[row, column]
            for y in range(bottom - top):
                for x in range(right - left):
                    steps = int(gain * sums[np.uint64(y * width + x)])
                    response[top + y, np.uint64(left + x)] = min(max(steps, 0), 255)


@kernel(fastmath=True)
def _correlate(tile: Floats, width: int, model: Floats, sums: Floats, length: int) -> None:
    """Models are the same when turned by half, so taps go in pairs. Unsigned indices vectorise."""
    size = model.shape[0]
    last = (size - 1) * (width + 1)
    whole_vectors = np.uint64(-(-length // _VECTOR) * _VECTOR)
    for index in range(whole_vectors):
        sums[index] = model[size // 2, size // 2] * tile[np.uint64(last // 2) + index]
    for tap in range(size * size // 2):
        y, x = divmod(tap, size)
        weight = model[y, x]
        if weight != 0:
            near, far = np.uint64(y * width + x), np.uint64(last - y * width - x)
            for index in range(whole_vectors):
                sums[index] += weight * (tile[near + index] + tile[far + index])
