"""The finger's motion along z: g(y) in equation 3 of Sousedik and Busch (2014).

Motion moves a whole B-scan's outer layer up and down, and so does a ridge that runs along x, so
depth alone cannot separate them. Two things can: the layers' brightness, which follows the ridges
and ignores the motion, and the narrow band of wavelengths that ridges have.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fsdist.oct.filters import Map
from fsdist.oct.motion.rows import Rows
from fsdist.oct.ridges import PERIODS_UM

SHORTEST_UM = 800  # of skin along y, to tell motion from the finger's shape
_HIGHEST_RIDGES_UM = 42  # root mean square; 120 µm from crest to valley
_JITTER_UM = 200  # shorter waves are the scanner's jitter
_FINGER_CURVE_UM = 1400  # longer waves are the finger's own shape
_NOISE_SHARE = 0.05  # keeps a cue that shows no ridges from fitting the motion by chance
# Motion is stronger among the ridges' wavelengths than among the shorter ones where we measure it.
_MOTION_MARGIN = 12
_FEWEST_ROWS = 12
_NEARBY = np.array([1, 2, 2, 2, 1]) / 8  # the spacing of ridges varies, which widens their peak


class Motion(NamedTuple):
    """For each B-scan, in µm and without the finger's own parabola. NaN where there is no skin."""

    with_ridges: Map  # all that moves whole B-scans
    moved: Map  # g(y)
    quick: Map  # its waves that are no longer than ridges
    harmless: Map  # the waves of `with_ridges` that a print may keep if the finger was steady


def find_motion(course_um: Map, bscans: Rows, row_um: float) -> Motion:
    """Split the mean depth of each B-scan into ridges and motion.

    The first cue of `bscans` is the outer layer's relief in µm, and the others are what motion
    leaves alone.
    """
    along_y = np.concatenate([course_um[None], bscans.means.T[1:]])
    rows = np.flatnonzero(np.isfinite(along_y[0] + along_y[1]))
    curves = np.full((4, len(course_um)), np.nan, np.float32)
    if len(rows) < _FEWEST_ROWS or len(rows) * row_um < SHORTEST_UM:
        return Motion(*curves)
    along_y = without_parabola(bridged(along_y, rows))
    count = along_y.shape[1]
    waves, bands = _cosines(count, row_um)
    spectra = along_y @ waves.T

    # Each B-scan is paired with the next but one, whose speckle is its own.
    here, further = (
        bscans.patterns[some].swapaxes(0, 1).reshape(len(spectra), -1)
        for some in (slice(0, -2, 6), slice(2, None, 6))
    )
    within = np.vecdot(here[:, None], further) / here.shape[1]
    variances = np.vecdot(here, here) / here.shape[1]
    banded = spectra * bands.ridges
    covariance = banded @ banded.T / count + (within + within.T) / 2
    explained = _cue_weights(covariance, variances) @ banded[1:]
    ridges = explained + _above_motion(spectra[0] - explained, bands)
    ridges *= _HIGHEST_RIDGES_UM / max(math.sqrt(ridges @ ridges / count), _HIGHEST_RIDGES_UM)

    parts = (
        np.array([ridges, ridges + spectra[0] * bands.slow, spectra[0] * bands.harmless]) @ waves
    )
    found = [along_y[0], along_y[0] - parts[0], along_y[0] - parts[1], parts[2]]
    curves[:, rows] = np.array(found)[:, rows - rows[0]]
    return Motion(*curves)


def bridged(curves: Map, rows: np.ndarray) -> Map:
    """Return curves from the first of `rows` to the last, with straight lines across the others."""
    if rows[-1] - rows[0] < len(rows):
        return curves[:, rows[0] : rows[-1] + 1]
    span = np.arange(rows[0], rows[-1] + 1)
    return np.array([np.interp(span, rows, each[rows]) for each in curves])


def without_parabola(curves: Map) -> Map:
    """Take out the finger's own shape along the last axis."""
    basis = _parabolas(curves.shape[-1])
    return curves - curves @ basis @ basis.T


@lru_cache(maxsize=64)
def _parabolas(count: int) -> Map:
    return np.linalg.qr(np.vander(np.linspace(-1, 1, count), 3))[0]


class _Bands(NamedTuple):
    """The weight of each cosine in some bands of wavelengths."""

    ridges: Map
    slow: Map  # longer than any ridge
    harmless: Map
    shorter: slice  # the octave next to the ridges' band
    longer: slice


@lru_cache(maxsize=8)
def _cosines(count: int, row_um: float) -> tuple[Map, _Bands]:
    """Return an orthonormal basis of cosines, down to waves of under half the shortest ridge."""
    step = 1 / (2 * count * row_um)
    shortest, longest = (1 / (step * period) for period in PERIODS_UM)
    order = np.arange(min(count, int(2.2 * shortest) + 1))
    waves = np.cos(np.pi / count * np.outer(order, np.arange(count) + 0.5)) * np.sqrt(2 / count)
    curved = 1 / (1 + (order * step * _FINGER_CURVE_UM) ** 6)
    return waves, _Bands(
        1.0 * (order > longest) * (order < shortest),
        1.0 * (order <= longest),
        (1 - curved) * (order * step * _JITTER_UM < 1),
        slice(int(1.1 * shortest) + 1, None),
        slice(int(0.4 * longest) + 1, int(longest) + 1),
    )


def _cue_weights(covariance: Map, variances: Map) -> Map:
    """Regress the depth, which comes first, on two cues: both from row to row and within rows."""
    _, (a, first, both), (b, _, second) = covariance.tolist()
    first += _NOISE_SHARE * float(variances[1]) + 1e-9 * abs(first) + 1e-30
    second += _NOISE_SHARE * float(variances[2]) + 1e-9 * abs(second) + 1e-30
    # Cramer's rule, which for two unknowns is far quicker than a call to LAPACK.
    return np.array([a * second - b * both, b * first - a * both]) / (first * second - both * both)


def _above_motion(spectrum: Map, bands: _Bands) -> Map:
    """Keep of the ridges' band what stands above the motion on both sides of it."""
    power = spectrum**2
    shorter, longer = np.sort(power[bands.shorter]), power[bands.longer]
    floor = longer.sum() / max(1, len(longer))
    floor += _MOTION_MARGIN * shorter[len(shorter) // 2] if len(shorter) else 0
    nearby = np.convolve(power, _NEARBY)[2:-2]
    return spectrum * bands.ridges * np.maximum(1 - floor / (nearby + 1e-9), 0)
