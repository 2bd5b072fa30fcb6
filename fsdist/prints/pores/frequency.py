"""How strongly the grey level ripples along the ridges, at the spacing of pores."""

import math

import numpy as np
from numpy.typing import NDArray

from fsdist.compiling import kernel
from fsdist.prints.images import Grey
from fsdist.prints.ridge_map import RIDGE_PPI, Floats, RidgeMap
from fsdist.prints.thinning import ridge_paths

_SAMPLES = 256
_BAND = slice(10, 33)  # k = 11 to 33, counted from 1
_LEAST_STEPS = 20  # 1 mm; shorter paths are spurs and specks


def pore_frequency(image: Grey, ppi: float, ridges: RidgeMap) -> float:
    """Silva, Marana and Paulino, equation 9. NaN if no ridge can be followed."""
    points, ends = ridge_paths(ridges, _LEAST_STEPS)
    signals = _signals(image, points, ends, ppi / RIDGE_PPI)
    return band_energy(signals) if len(signals) else math.nan


def band_energy(signals: Floats) -> float:
    """Average the magnitudes of the signals' transforms, and sum their squares over the band."""
    magnitudes = np.abs(np.fft.rfft(signals, _SAMPLES)[:, _BAND])
    return float((magnitudes.mean(axis=0, dtype=float) ** 2).sum())


@kernel
def _signals(
    image: Grey, points: NDArray[np.int64], ends: NDArray[np.int64], scale: float
) -> Floats:
    """Read the image's own pixels along each path, less their mean and padded with zeros.

    A path of more than 256 pixels is cut into equal pieces.
    """
    signals = np.zeros((len(ends) + int(len(points) * scale) // _SAMPLES, _SAMPLES), np.float32)
    count = start = 0
    for end in ends:
        length = int((end - 1 - start) * scale)
        pieces = -(-length // _SAMPLES)
        samples = length // pieces
        for piece in range(pieces):
            total = 0.0
            for sample in range(samples):
                place = start + (piece * samples + sample) / scale
                step = int(place)
                y = points[step, 0] + (place - step) * (points[step + 1, 0] - points[step, 0])
                x = points[step, 1] + (place - step) * (points[step + 1, 1] - points[step, 1])
                row = min(int((y + 0.5) * scale), image.shape[0] - 1)
                column = min(int((x + 0.5) * scale), image.shape[1] - 1)
                signals[count, sample] = image[row, column]
                total += image[row, column]
            for sample in range(samples):
                signals[count, sample] -= total / samples
            count += 1
        start = end
    return signals[:count]
