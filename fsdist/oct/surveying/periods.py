"""How far apart the ridges lie, under a voxel size that may be far out."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from fsdist.oct.assessment import SCREEN
from fsdist.oct.layers.ascans import SIDE
from fsdist.oct.ridges import PERIODS_UM
from fsdist.oct.surveying.skin import Skin, find_skin, levels_around, some_bands
from fsdist.profile.scanner import Scanner

_RIDGE_FIELD_UM = 700  # along y; a shorter run shows only the ridges that cross it
_LEAST_PERIOD_COLUMNS, _LEAST_PERIODS = 3, 2.5
_CLEAR_WAVE = 0.3  # noise and other tissues reach about this, and a pure wave 1
_DERMIS_UM = np.arange(30, 200, 10)  # under the inner layer, where ridges cast their shadows
# A B-scan cuts ridges at a slant, which stretches their period: typically, and in all but a few.
_USUAL_SLANT, _MOST_SLANT = 1.2, 2


class Period(NamedTuple):
    """`um` is NaN where no ridges were seen."""

    um: float
    along_x: bool = False

    @property
    def likely_um(self) -> float:
        return self.um / _USUAL_SLANT if self.along_x else self.um

    @property
    def is_inhuman(self) -> bool:
        least, most = PERIODS_UM
        return self.um < least or self.um > most * (_MOST_SLANT if self.along_x else 1)


def ridge_period(bscans: NDArray, scanner: Scanner) -> Period:
    """Measure as screening does where that works, and otherwise along single B-scans."""
    if len(bscans) * scanner.voxel_um.y >= _RIDGE_FIELD_UM:
        period_um = float(SCREEN(bscans, scanner=scanner)["ridge_period_um"])
        if np.isfinite(period_um):
            return Period(period_um)
    return Period(_period_along_x_um(find_skin(some_bands(bscans), scanner)), along_x=True)


def _period_along_x_um(skin: Skin) -> float:
    """Find the strongest wave, of any length, in both layers' depths and the dermis' brightness."""
    if not skin.is_seen:
        return np.nan
    found, seen = skin.found, np.isfinite(skin.depths[1])
    longest = seen.sum(axis=1).max() / _LEAST_PERIODS
    if longest < 2 * _LEAST_PERIOD_COLUMNS:
        return np.nan
    dermis = levels_around(skin, found.inner, _DERMIS_UM).mean(axis=2)
    cues = np.stack([found.outer, found.inner, dermis]).astype(float)
    periods = np.geomspace(_LEAST_PERIOD_COLUMNS, longest, 48)
    waves = np.array([_waviness(cues, seen, period) for period in periods])
    if waves.max() < _CLEAR_WAVE:
        return np.nan
    return float(periods[waves.argmax()] * SIDE * skin.scanner.voxel_um.x)


def _waviness(cues: NDArray, seen: NDArray, period: float) -> float:
    """Return how alike the cues are one period on, and how unlike half a period on."""
    waves = gaussian_filter1d(cues, period / 12)
    for _ in range(2):  # once would leave the finger's curvature
        waves = waves - gaussian_filter1d(waves, period / 2, mode="nearest")
    waves = np.sign(waves) * np.sqrt(np.abs(waves)) * seen  # so that a stray counts little

    def likeness(shift: float) -> NDArray:
        step = max(1, round(shift))
        return (waves[..., step:] * waves[..., :-step]).sum(axis=(1, 2))

    energy = (waves**2).sum(axis=(1, 2)) + 1e-9
    return float(np.mean((likeness(period) - likeness(period / 2)) / energy) / 2)
