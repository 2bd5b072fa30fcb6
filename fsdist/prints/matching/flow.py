"""Which way the ridges run, how far apart they are, and where they can be trusted.

A bank of Gabor filters gives each cell a spectrum. Creases, scars and dirt add peaks of their own
to it, so each cell takes the peak that agrees with the cells around it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from fsdist.prints.images import Grey

Floats = NDArray[np.float32]

PPI = 500
CELL = 8  # pixels at PPI: just under one ridge and its valley

_DIRECTIONS = np.arange(16, dtype=np.float32) * np.float32(np.pi / 16)
_FREQUENCIES = 1 / np.array([15, 11.5, 9, 7.2, 5.8, 4.8], np.float32)  # from thumbs to children
_WINDOW = 7.0  # pixels: the bank's Gaussian spans three ridges
_GRAIN, _SHADING = 0.6, 2.2  # pixels: the band between these blurs favours no ridge width
_BROAD = 20  # pixels: wider than the edge of a frame, which may be bolder than any ridge
_BOLDEST = 4800  # pixels, or 12 square millimetres: the least of a finger that is of use
_LEAST_CONTRAST = 0.3  # grey levels: about what rounding to bytes leaves
_FAINT = 0.23  # of the print's full contrast: what is fainter is not boosted further
_TOUCHED = 0.23  # of the full contrast: latent marks on the glass are fainter
_AGREEMENT = 2.0  # how firmly the cells around choose between a cell's peaks
_AROUND = 2.5  # cells: wider than a crease, narrower than a loop
_NOISE, _CLEAN = 0.24, 0.75  # the share along the flow of a flat spectrum, and of clean ridges


class Flow(NamedTuple):
    """`even` is the print with even contrast. The rest have a value at every CELL-th pixel."""

    even: Floats
    normal: NDArray[np.complex64]  # across the ridges, as exp(2i angle), from x towards y
    frequency: Floats  # ridges for each pixel
    clarity: Floats  # from 0 for noise or bare glass to 1 for clean ridges


def ridge_flow(image: Grey) -> Flow:
    """Follow the ridges of a print at PPI. They may be dark or light."""
    even, contrast = _evened(image)
    energy = _spectra(even)
    touched = contrast > _TOUCHED
    # One finger has a narrow range of frequencies, and what lies outside it is not ridge.
    usual = (energy.max(axis=1) ** 2 * touched).sum(axis=(1, 2)) + 1e-9
    energy *= np.sqrt(usual / usual.max())[:, None, None, None]
    shares = energy.sum(axis=0)
    shares /= shares.sum(axis=0) + 1e-9

    normal = _agreed_normal(shares, np.minimum(contrast / _TOUCHED / 2, 1) ** 2)
    along = np.exp(3 * (_alignment(normal) - 1))
    peaks = np.einsum("fdyx,dyx->fyx", energy, along) ** 2 * touched
    octave = np.tensordot(np.log(_FREQUENCIES), peaks, 1)
    weight = _blurred(peaks.sum(axis=0), 2) + 1e-12
    frequency = np.exp(_blurred(octave, 2) / weight).clip(_FREQUENCIES[0], _FREQUENCIES[-1])

    share = _blurred((shares * along).sum(axis=0), 1)
    clarity = np.clip((share - _NOISE) / (_CLEAN - _NOISE), 0, 1)
    clarity *= _contact(touched, clarity)
    rows, columns = image.shape
    cells = np.s_[: -(-rows // CELL), : -(-columns // CELL)]
    return Flow(even[:rows, :columns], normal[cells], frequency[cells], clarity[cells])


def _evened(image: Grey) -> tuple[Floats, Floats]:
    """Return the ridges alone at one contrast, and each cell's share of the full contrast."""
    rows, columns = image.shape
    # The margin keeps opposite edges apart, since a Fourier transform wraps round.
    shape = [CELL * fft.next_fast_len(side // CELL + 3) for side in image.shape]
    padded = np.pad(
        image, [(CELL, shape[0] - rows - CELL), (CELL, shape[1] - columns - CELL)], "edge"
    )
    squared = np.add.outer(fft.fftfreq(shape[0]) ** 2, fft.rfftfreq(shape[1]) ** 2).astype("f4")
    band = np.exp(-2 * (np.pi * _GRAIN) ** 2 * squared)
    band -= np.exp(-2 * (np.pi * _SHADING) ** 2 * squared)
    ridges = np.zeros(shape, np.float32)
    filtered = fft.irfft2(fft.rfft2(padded.astype(np.float32)) * band)
    ridges[:rows, :columns] = filtered[CELL : CELL + rows, CELL : CELL + columns]

    half = CELL // 2
    power = np.square(ridges).reshape(-1, half, shape[1]).mean(axis=1)
    contrast = np.sqrt(_blurred(power.reshape(len(power), -1, half).mean(axis=2), 1.3))
    # The full contrast is that of the boldest broad patch, however much glass is bare.
    broad = ndimage.minimum_filter(contrast, _BROAD // half)
    full = max(_LEAST_CONTRAST, np.quantile(broad, max(0.8, 1 - _BOLDEST / half**2 / broad.size)))
    gain = 1 / (contrast + np.float32(_FAINT * full))
    even = np.tanh(ridges * gain.repeat(half, axis=0).repeat(half, axis=1) * np.float32(0.7))
    return even, (contrast[::2, ::2] / full).astype(np.float32)


def _spectra(even: Floats) -> Floats:
    """Return the energy by (frequency, direction, row, column).

    A filter passes so narrow a band that a transform of that band alone gives every cell.
    """
    rows, columns = even.shape
    down, over = (fft.fftfreq(side // CELL, CELL / side).round().astype(int) for side in even.shape)
    row = np.rint(np.outer(_FREQUENCIES, np.sin(_DIRECTIONS)) * rows).astype(int)
    column = np.rint(np.outer(_FREQUENCIES, np.cos(_DIRECTIONS)) * columns).astype(int)
    bands = fft.fft2(even)[
        (row[..., None] + down)[..., None], (column[..., None] + over)[..., None, :]
    ]
    squared = np.add.outer((down / rows) ** 2, (over / columns) ** 2)
    bands *= (np.exp(-2 * (np.pi * _WINDOW) ** 2 * squared) / CELL**2).astype(np.float32)
    return np.abs(fft.ifft2(bands, overwrite_x=True)) ** 2


def _agreed_normal(shares: Floats, weight: Floats) -> NDArray[np.complex64]:
    """Let each cell favour the directions of those around it, for a few rounds (a mean field)."""
    turns = np.exp(2j * _DIRECTIONS).astype(np.complex64)
    peaks = shares**2
    votes = np.tensordot(turns, peaks, 1) * weight
    for _ in range(3):
        around = _blurred(votes, _AROUND) / (_blurred(np.abs(votes), _AROUND) + 1e-9)
        favour = np.exp(_AGREEMENT * np.abs(around) * (_alignment(around) - 1))
        votes = np.tensordot(turns, peaks * favour, 1) * weight
    # Where a cell has little to say, its wider surroundings speak for it.
    normal = _blurred(votes, 0.8) + 0.25 * _blurred(votes, _AROUND)
    return np.exp(1j * np.angle(normal)).astype(np.complex64)


def _alignment(normal: NDArray[np.complex64]) -> Floats:
    """The cosine of twice the angle between each of the bank's directions and `normal`."""
    return np.cos(2 * _DIRECTIONS[:, None, None] - np.angle(normal))


def _contact(touched: NDArray[np.bool_], clarity: Floats) -> NDArray[np.bool_]:
    """Where the finger lay: ridges of some contrast, with the blots and gaps between them."""
    ridged = _blurred((touched & (clarity > 0.1)).astype(np.float32), 1.5) > 0.5
    return ndimage.binary_fill_holes(ridged)


def _blurred(field: NDArray, cells: float) -> NDArray:
    return ndimage.gaussian_filter(field, cells, mode="constant", truncate=3)
