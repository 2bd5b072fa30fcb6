"""The skin in a run of B-scans, under one profile."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from fsdist.oct.compiled import Map
from fsdist.oct.filters import median
from fsdist.oct.layers.ascans import SIDE
from fsdist.oct.layers.candidates import Candidates, find_candidates
from fsdist.oct.layers.intensity import grey_scale, to_grey
from fsdist.oct.layers.surfaces import skin_depths
from fsdist.profile.scanner import Scanner

BANDS = 10
ODDS = (-3, 8)  # log-odds beyond these say no more
_LEAST_SKIN_SHARE = 0.1


class Skin(NamedTuple):
    """A few bands of three B-scans, and what the detector finds in them."""

    bands: NDArray
    scanner: Scanner
    found: Candidates

    @property
    def depths(self) -> tuple[Map, Map]:
        return skin_depths(self.found, self.scanner)

    @property
    def odds(self) -> float:
        """The mean log-odds of both layers: 7 to 16 for a finger, and under 7 upside down."""
        both = self.found.outer_odds.clip(*ODDS) + self.found.inner_odds.clip(*ODDS)
        return float(both.mean()) if both.size else 2.0 * ODDS[0]

    @property
    def is_seen(self) -> bool:
        inner = self.depths[1]
        return bool(inner.size and np.isfinite(inner).mean() >= _LEAST_SKIN_SHARE)

    @property
    def thickness_um(self) -> float:
        outer, inner = self.depths
        return median(inner - outer) * self.scanner.voxel_um.z if self.is_seen else np.nan


def some_bands(bscans: NDArray) -> NDArray:
    """Return bands from all along a run. A lone B-scan stands for three."""
    starts = np.unique(np.linspace(0, max(0, len(bscans) - SIDE), BANDS).astype(int))
    return bscans[(starts[:, None] + np.arange(SIDE)).ravel().clip(max=len(bscans) - 1)]


def find_skin(bands: NDArray, scanner: Scanner) -> Skin:
    return Skin(bands, scanner, find_candidates(bands, scanner))


def levels_around(skin: Skin, depths: Map, offsets_um: NDArray) -> NDArray:
    """Return the grey levels of each column at some offsets from its depth."""
    (bands, columns), voxel = depths.shape, skin.scanner.voxel_um
    grey = to_grey(skin.bands, grey_scale(skin.bands, skin.scanner.intensity_range))
    sums = grey[:, : SIDE * columns].reshape(bands, SIDE, columns, SIDE, -1).mean(axis=(1, 3))
    sums = gaussian_filter1d(sums, max(0.5, 25 / (SIDE * voxel.x)), axis=1)  # against speckle
    places = (depths[..., None] + offsets_um / voxel.z).clip(0, sums.shape[2] - 1.001)
    above = places.astype(int)
    upper, lower = (np.take_along_axis(sums, at, axis=2) for at in (above, above + 1))
    return upper + (lower - upper) * (places - above)
