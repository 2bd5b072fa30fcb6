"""The finger's motion g(y) along z, told apart from ridges that run along x.

Both move a whole B-scan's outer layer up and down, so depth alone cannot separate them. Two
things can: the layers' brightness and spacing, which follow the ridges and ignore the motion, and
the narrow band of wavelengths that ridges have.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fsdist.oct.compiled import kernel
from fsdist.oct.extraction.filters import Map, median, or_zero

RIDGE_BAND_UM = (270, 900)
STEADY_UM = 7.5  # root mean square; a real scanner's own jitter reaches 6
_JITTER_UM = 200  # shorter waves are the scanner's jitter
_FINGER_CURVE_UM = 1400  # longer waves are the finger's own shape
_NOISE_SHARE = 0.05  # keeps a cue that shows no ridges from fitting the motion by chance
# Motion is stronger among the ridges' wavelengths than among the shorter ones where we measure it.
_MOTION_MARGIN = 12
_FEWEST_ROWS = 16


class Motion(NamedTuple):
    """For each B-scan, in µm."""

    level: Map  # what to take off its depths: the motion and the finger's own curve
    moved: Map  # g(y): the same without that curve; NaN where there is no skin
    repaired: bool


def find_motion(depth_um: Map, cues: Sequence[Map], row_um: float, repair: bool = True) -> Motion:
    """Take the outer layer's depth, NaN off the skin, and maps that motion leaves alone."""
    maps = np.array([depth_um, *cues], np.float32)
    row_means = _row_means(maps)
    rows = np.flatnonzero(np.isfinite(row_means[0]))
    moved = np.full(len(depth_um), np.nan)
    if len(rows) < _FEWEST_ROWS:
        return Motion(or_zero(row_means[0]), moved, repaired=False)
    span = np.arange(rows[0], rows[-1] + 1)
    means = np.stack([np.interp(span, rows, mean[rows]) for mean in row_means])

    spectra = _spectra(means)
    frequency = np.fft.rfftfreq(2 * len(span), row_um)
    in_band = (frequency > 1 / RIDGE_BAND_UM[1]) & (frequency < 1 / RIDGE_BAND_UM[0])
    waves = spectra[0]
    weights = _cue_weights(_curve(spectra * in_band), *_within_rows(maps, row_means))
    explained = weights @ spectra[1:] * in_band
    rest = waves - explained
    ridges = explained + rest * in_band * _above_motion(np.abs(rest) ** 2, frequency)

    quick = _curve((waves - ridges) * (frequency > 1 / RIDGE_BAND_UM[1]))
    repaired = repair and bool(quick.std() > STEADY_UM)
    moved[rows] = _curve(waves - ridges)[rows - rows[0]]
    if not repaired:
        ridges = waves * (1 - 1 / (1 + (frequency * _FINGER_CURVE_UM) ** 6))
        ridges *= frequency < 1 / _JITTER_UM
    level = np.interp(np.arange(len(moved)), span, means[0] - _curve(ridges))
    return Motion(level, moved, repaired)


def _within_rows(maps: Map, means: Map) -> tuple[Map, Map]:
    """Return the covariances of the maps along x, and their variances with the speckle in them."""
    # Each B-scan is paired with the next but one, whose speckle is its own.
    here, further = (
        or_zero(maps[:, rows] - means[:, rows, None]).reshape(len(maps), -1)
        for rows in (slice(0, -2, 6), slice(2, None, 6))
    )
    products = np.einsum("ik,jk->ij", here, further) / here.shape[1]
    return (products + products.T) / 2, np.einsum("ik,ik->i", here, here) / here.shape[1]


def _cue_weights(curves: Map, within: Map, variances: Map) -> Map:
    """Regress the depth, which comes first, on the cues: both from row to row and within rows."""
    covariance = curves @ curves.T / curves.shape[1] + within
    noise = np.diag(_NOISE_SHARE * variances[1:] + 1e-6)
    return np.linalg.lstsq(covariance[1:, 1:] + noise, covariance[1:, 0])[0]


@kernel
def _row_means(maps: Map) -> Map:
    """Return the mean of the numbers in each row of each map, or NaN."""
    means = np.empty(maps.shape[:2], np.float32)
    for index in range(maps.shape[0]):
        for y in range(maps.shape[1]):
            total, count = np.float32(0), np.float32(0)
            for x in range(maps.shape[2]):
                value = maps[index, y, x]
                total += np.float32(0) if np.isnan(value) else value
                count += np.float32(not np.isnan(value))
            means[index, y] = total / count
    return means


def _above_motion(power: Map, frequency: Map) -> Map:
    """Return the share of the power at each frequency that the motion does not account for."""
    shortest, longest = RIDGE_BAND_UM
    shorter = power[(frequency * shortest > 1.1) & (frequency * shortest < 2.2)]
    longer = power[(frequency * longest > 0.4) & (frequency * longest < 1)]
    floor = np.fmax(_MOTION_MARGIN * median(shorter), 0) + longer.sum() / max(1, len(longer))
    nearby = np.convolve(power, np.array([1, 2, 2, 2, 1]) / 8, "same")
    return np.clip(1 - floor / (nearby + 1e-9), 0, 1)


def _spectra(curves: Map) -> np.ndarray:
    """Transform curves without their parabolas, mirrored so that their ends meet."""
    y = np.linspace(-1, 1, curves.shape[1])
    for trend in (np.ones_like(y), y, y**2 - np.mean(y**2)):
        curves = curves - np.outer(curves @ trend, trend) / (trend @ trend)
    return np.fft.rfft(np.concatenate([curves, curves[:, ::-1]], axis=1))


def _curve(spectrum: np.ndarray) -> Map:
    return np.fft.irfft(spectrum)[..., : spectrum.shape[-1] - 1]
