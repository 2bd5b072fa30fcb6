"""A fingertip's ridge pattern, grown from a few seeds along a flow field."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from fsdist.simulate.prints.fields import Field, smooth_noise

# The pattern is grown on a coarse grid, and then enlarged.
_GRID = (192, 160)
_GRID_MM = 0.12
_ENLARGEMENT = 3
SKIN_PIXEL_MM = _GRID_MM / _ENLARGEMENT

_DIRECTIONS = 10
_ROUNDS = 26
_SEEDS = 45


def grow_ridges(rng: np.random.Generator, period_mm: float) -> Field:
    """Return the skin's height, about 1 on crests and -1 in valleys.

    Minutiae arise by themselves, where ridges fan out and where grown patches meet.
    """
    angles = np.arange(_DIRECTIONS) * np.pi / _DIRECTIONS
    filters = _ridge_filters(angles, period_mm)
    turn = (_flow(rng) - angles[:, None, None] + np.pi / 2) % np.pi - np.pi / 2
    shares = np.maximum(0, 1 - np.abs(turn) * _DIRECTIONS / np.pi).astype(np.float32)

    height = np.zeros(_GRID, np.float32)
    height.flat[rng.choice(height.size, _SEEDS)] = 1
    for _ in range(_ROUNDS):
        filtered = fft.irfft2(fft.rfft2(np.tanh(2.5 * height)) * filters)
        height = np.einsum("dyx,dyx->yx", filtered, shares)
    # The filters weaken ridges that bend or end, but real ones are as tall there as elsewhere.
    amplitude = np.sqrt(2 * ndimage.gaussian_filter(height**2, period_mm / 3 / _GRID_MM))
    return _enlarged(height / np.maximum(amplitude, 0.05))


def _flow(rng: np.random.Generator) -> NDArray:
    """The ridges' direction: half a turn round each core, and half a turn back round each delta."""
    y, x = np.indices(_GRID)
    place = ((x - _GRID[1] / 2) + 1j * (y - _GRID[0] / 2)) * _GRID_MM
    core = complex(rng.normal(0, 0.6), rng.normal(-0.5, 0.8))
    side = rng.choice([-1, 1])

    def delta(side: int) -> complex:
        return core + complex(side * rng.uniform(3, 6), rng.uniform(4, 7))

    kind = rng.choice(["loop", "whorl", "arch"], p=[0.6, 0.3, 0.1])
    if kind == "loop":
        turns = (place - core) / (place - delta(side))
    elif kind == "whorl":
        twin = core + complex(rng.normal(0, 0.7), rng.uniform(0.5, 2.5))
        turns = (place - core) * (place - twin) / (place - delta(-1)) / (place - delta(1))
    else:
        turns = (place - core) / (place - core - 1j * rng.uniform(1, 3))
    # Ridges arch over the tip, and lie level by the joint.
    arching = np.arctan(place.real * np.clip(2 - place.imag, 0, None) / 130)
    return np.angle(turns) / 2 + arching + 0.07 * smooth_noise(rng, _GRID, 3 / _GRID_MM)


def _ridge_filters(angles: NDArray, period_mm: float) -> Field:
    """The spectra of Gabor filters for ridges that run at each angle."""
    along_y = fft.fftfreq(_GRID[0], _GRID_MM)[:, None] * period_mm
    along_x = fft.rfftfreq(_GRID[1], _GRID_MM) * period_mm
    sin, cos = np.sin(angles)[:, None, None], np.cos(angles)[:, None, None]
    across, along = along_y * cos - along_x * sin, along_y * sin + along_x * cos
    return np.exp(-0.5 * ((np.abs(across) - 1) ** 2 + along**2) / 0.3**2).astype(np.float32)


def _enlarged(height: Field) -> Field:
    """Interpolate by padding the spectrum, which keeps crests round."""
    rows, columns = (side * _ENLARGEMENT for side in _GRID)
    spectrum = fft.fftshift(fft.rfft2(height), axes=0)
    margin = (rows - _GRID[0]) // 2
    spectrum = fft.ifftshift(np.pad(spectrum, ((margin, margin), (0, 0))), axes=0)
    return fft.irfft2(spectrum, (rows, columns)) * _ENLARGEMENT**2
