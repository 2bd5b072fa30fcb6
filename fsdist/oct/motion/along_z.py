"""The finger's motion along z: g(y) in equation 3 of Sousedik and Busch (2014).

Motion moves a whole B-scan's outer layer up and down, and so does a ridge that runs along x, so
depth alone cannot separate them. Two things can: the layers' brightness, which follows the ridges
and ignores the motion, and the narrow band of wavelengths that ridges have.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fsdist.oct.filters import Map, median, or_zero, row_means
from fsdist.oct.ridges import PERIODS_UM

SHORTEST_UM = 800  # of skin along y, to tell motion from the finger's shape
_HIGHEST_RIDGES_UM = 42  # root mean square; 120 µm from crest to valley
_JITTER_UM = 200  # shorter waves are the scanner's jitter
_FINGER_CURVE_UM = 1400  # longer waves are the finger's own shape
_NOISE_SHARE = 0.05  # keeps a cue that shows no ridges from fitting the motion by chance
# Motion is stronger among the ridges' wavelengths than among the shorter ones where we measure it.
_MOTION_MARGIN = 12
_FEWEST_ROWS = 12
_STRAY_STEP_UM = 100  # from the mean step between two rows; ridges stay within it


class Motion(NamedTuple):
    """For each B-scan, in µm and without the finger's own parabola. NaN where there is no skin."""

    with_ridges: Map  # all that moves whole B-scans
    moved: Map  # g(y)
    quick: Map  # its waves that are no longer than ridges
    harmless: Map  # the waves of `with_ridges` that a print may keep if the finger was steady


def course_of(depth_um: Map) -> Map:
    """Add up the mean steps from row to row, which the skin's changing outline does not bias.

    Rows without skin are NaN, and are stepped over.
    """
    rows = np.flatnonzero((depth_um == depth_um).any(axis=1))
    steps = np.diff(depth_um[rows], axis=0)
    mean = or_zero(row_means(steps))
    for reach in (3 * _STRAY_STEP_UM, _STRAY_STEP_UM):
        off = steps - mean[:, None]
        mean += or_zero(row_means(np.where(np.abs(off) <= reach, off, np.nan)))
    course = np.full(len(depth_um), np.nan, np.float32)
    course[rows] = np.concatenate(([0], np.cumsum(mean)))[: len(rows)]
    return course


def find_motion(course_um: Map, maps: Map, row_um: float) -> Motion:
    """Split the mean depth of each B-scan into ridges and motion.

    `maps` has axes (B-scan, cue, column), and is NaN off the skin. Its first cue is the outer
    layer's relief in µm, and the others are what motion leaves alone.
    """
    means = row_means(maps)
    rows = np.flatnonzero(np.isfinite(course_um + means.sum(axis=1)))
    curves = np.full((4, len(course_um)), np.nan, np.float32)
    if len(rows) < _FEWEST_ROWS or len(rows) * row_um < SHORTEST_UM:
        return Motion(*curves)
    span = np.arange(rows[0], rows[-1] + 1)
    along_y = np.stack([np.interp(span, rows, each[rows]) for each in (course_um, *means.T[1:])])

    spectra = _spectra(along_y)
    frequency = np.fft.rfftfreq(2 * len(span), row_um)
    quick = frequency > 1 / PERIODS_UM[1]
    in_band = quick & (frequency < 1 / PERIODS_UM[0])
    waves, banded = spectra[0], spectra[:, in_band]
    between_rows = (banded @ banded.conj().T).real / (2 * len(span) ** 2)
    explained = _cue_weights(between_rows, *_within_rows(maps, means)) @ spectra[1:] * in_band
    rest = waves - explained
    ridges = explained + rest * in_band * _above_motion(np.abs(rest) ** 2, frequency)
    height = np.linalg.norm(ridges) / (2**0.5 * len(span))
    moved = waves - ridges * _HIGHEST_RIDGES_UM / max(height, _HIGHEST_RIDGES_UM)

    harmless = (1 - 1 / (1 + (frequency * _FINGER_CURVE_UM) ** 6)) * (frequency < 1 / _JITTER_UM)
    curves[:, rows] = np.fft.irfft([waves, moved, moved * quick, waves * harmless])[
        :, rows - rows[0]
    ]
    return Motion(*curves)


def without_parabola(curves: Map) -> Map:
    """Take out the finger's own shape along the last axis."""
    basis = _parabolas(curves.shape[-1])
    return curves - curves @ basis @ basis.T


@lru_cache(maxsize=64)
def _parabolas(count: int) -> Map:
    return np.linalg.qr(np.vander(np.linspace(-1, 1, count), 3))[0]


def _spectra(curves: Map) -> np.ndarray:
    """Transform curves without their parabolas, mirrored so that their ends meet."""
    curves = without_parabola(curves)
    return np.fft.rfft(np.concatenate([curves, curves[:, ::-1]], axis=1))


def _within_rows(maps: Map, means: Map) -> tuple[Map, Map]:
    """Return the covariances of the maps along x, and their variances with the speckle in them."""
    # Each B-scan is paired with the next but one, whose speckle is its own.
    here, further = (
        or_zero(maps[rows] - means[rows, :, None]).swapaxes(0, 1).reshape(maps.shape[1], -1)
        for rows in (slice(0, -2, 6), slice(2, None, 6))
    )
    products = here @ further.T / here.shape[1]
    return (products + products.T) / 2, np.einsum("ik,ik->i", here, here) / here.shape[1]


def _cue_weights(between: Map, within: Map, variances: Map) -> Map:
    """Regress the depth, which comes first, on the cues: both from row to row and within rows."""
    covariance = between + within
    noise = np.diag(_NOISE_SHARE * variances[1:] + 1e-9 * np.abs(covariance.diagonal()[1:]) + 1e-30)
    return np.linalg.solve(covariance[1:, 1:] + noise, covariance[1:, 0])


def _above_motion(power: Map, frequency: Map) -> Map:
    """Return the share of the power at each frequency that the motion does not account for."""
    shortest, longest = PERIODS_UM
    shorter = power[(frequency * shortest > 1.1) & (frequency * shortest < 2.2)]
    longer = power[(frequency * longest > 0.4) & (frequency * longest < 1)]
    floor = np.fmax(_MOTION_MARGIN * median(shorter), 0) + longer.sum() / max(1, len(longer))
    nearby = np.convolve(power, np.array([1, 2, 2, 2, 1]) / 8, "same")
    return np.clip(1 - floor / (nearby + 1e-9), 0, 1)
