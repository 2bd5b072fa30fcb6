"""The finger's motion g(y) along z, told apart from ridges that run along x.

Both move a whole B-scan's outer layer up and down, so depth alone cannot separate them. Two
things can: the layers' brightness and spacing, which follow the ridges and ignore the motion, and
the narrow band of wavelengths that ridges have.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fsdist.oct.extraction.filters import Map, median, row_medians

RIDGE_BAND_UM = (270, 900)
STEADY_UM = 6  # root mean square; less is no harm to a print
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
    """Take a map of the outer layer's depth, NaN off the skin, and maps that motion leaves alone."""
    rows = np.flatnonzero(np.isfinite(depth_um).any(axis=1))
    moved = np.full(len(depth_um), np.nan)
    if len(rows) < _FEWEST_ROWS:
        level = np.nan_to_num(row_medians(depth_um))
        return Motion(level, moved, repaired=False)
    span = np.arange(rows[0], rows[-1] + 1)
    means, rests = _split_rows(np.stack([each[rows] for each in (depth_um, *cues)]))
    means = np.stack([np.interp(span, rows, mean) for mean in means])

    spectra = _spectra(means)
    frequency = np.fft.rfftfreq(2 * len(span), row_um)
    in_band = (frequency > 1 / RIDGE_BAND_UM[1]) & (frequency < 1 / RIDGE_BAND_UM[0])
    waves = spectra[0]
    explained = _cue_weights(_curve(spectra * in_band), rests) @ spectra[1:] * in_band
    rest = waves - explained
    ridges = explained + rest * in_band * _above_motion(np.abs(rest) ** 2, frequency)

    quick = _curve((waves - ridges) * (frequency > 1 / RIDGE_BAND_UM[1]))
    repaired = repair and bool(quick.std() > STEADY_UM)
    moved[rows] = _curve(waves - ridges)[rows - rows[0]]
    if not repaired:
        ridges = waves * (1 - 1 / (1 + (frequency * _FINGER_CURVE_UM) ** 6))
    level = np.interp(np.arange(len(moved)), span, means[0] - _curve(ridges))
    return Motion(level, moved, repaired)


def _split_rows(maps: Map) -> tuple[Map, Map]:
    """Return the mean of each row of each map, and the rest, which is 0 off the skin."""
    seen = np.isfinite(maps[0])
    values = np.where(seen, maps, 0)
    means = values.sum(axis=2) / seen.sum(axis=1, dtype=np.float32)
    return means, (values - means[..., None]) * seen


def _cue_weights(curves: Map, rests: Map) -> Map:
    """Regress the depth, which comes first, on the cues: both from row to row and within rows."""
    # Each B-scan is paired with the next but one, whose speckle is its own.
    here, further = (part.reshape(len(rests), -1) for part in (rests[:, :-2:2], rests[:, 2::2]))
    within = np.einsum("ik,jk->ij", here, further) / here.shape[1]
    covariance = curves @ curves.T / curves.shape[1] + (within + within.T) / 2
    noise = _NOISE_SHARE * np.einsum("ik,ik->i", here[1:], here[1:]) / here.shape[1] + 1e-6
    return np.linalg.lstsq(covariance[1:, 1:] + np.diag(noise), covariance[1:, 0])[0]


def _above_motion(power: Map, frequency: Map) -> Map:
    """Return the share of the power at each frequency that the motion does not account for."""
    shortest, longest = RIDGE_BAND_UM
    shorter = power[(frequency * shortest > 1.1) & (frequency * shortest < 2.2)]
    longer = power[(frequency * longest > 0.4) & (frequency * longest < 1)]
    floor = np.nansum([_MOTION_MARGIN * median(shorter), longer.sum() / max(1, len(longer))])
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
