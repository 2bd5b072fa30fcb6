"""Whether the finger rests on a glass."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from fsdist.oct.compiled import Map
from fsdist.oct.surveying.skin import BANDS, ODDS, Skin, levels_around

_OFFSETS_UM = np.arange(-80, 81, 2.0)  # from a glass
_ON_THE_LINE_UM = 4  # glass is polished, and even worn skin is rougher than this
_UNEVEN_UM = 10  # between B-scans; the fit to a real glass wavers by about 6
_APART_UM = 60  # skin this far under a line is not that line


def glass_evidence(in_air: Skin, on_glass: Skin) -> float:
    """Weigh that the top line is a glass, given the skin as found without and with one.

    A glass keeps to a parabola, is touched by the skin, and goes on where that leaves it. The two
    searches also differ in how sure they are of the skin.
    """
    pane, voxel = on_glass.found.glass, on_glass.scanner.voxel_um
    if not np.isfinite(pane).any():
        return -1.0
    levels = levels_around(on_glass, np.nan_to_num(pane), _OFFSETS_UM)
    rises = gaussian_filter1d(levels, max(voxel.z, 5) / 2, order=1)
    edge_um = _OFFSETS_UM[rises.argmax(axis=2)]
    off_um = np.abs(edge_um - np.median(edge_um, axis=1, keepdims=True))
    smooth = np.mean(off_um <= max(_ON_THE_LINE_UM, voxel.z / 2))

    def zone(first_um: float, last_um: float) -> NDArray:
        return levels[..., (first_um <= _OFFSETS_UM) & (last_um >= _OFFSETS_UM)]

    line = zone(-14, 14).max(axis=2) - np.maximum(zone(-80, -40).mean(2), zone(30, 50).mean(2))
    is_lit = (line > 0.3 * np.percentile(line, 80)) & (off_um < 2 * _ON_THE_LINE_UM)
    gap_um = (on_glass.found.outer - pane) * voxel.z
    # A line that the finger touches nowhere is a window, or a band of noise.
    apart = min(np.mean(is_lit & (gap_um > _APART_UM)), np.mean(gap_um <= _APART_UM))
    surer = np.mean(on_glass.found.outer_odds.clip(*ODDS) - in_air.found.outer_odds.clip(*ODDS))
    # Ridges that run along x are as smooth as glass in a B-scan, but not from one to the next.
    uneven = _roughness(pane[:, pane.shape[1] // 2]) * voxel.z > _UNEVEN_UM
    # On simulated scans, each term's zero lies between glass and air, and its spread is about 1.
    return float(4 * (smooth - 0.45) + 8 * min(apart, 0.25) + 0.7 * surer - 2 * uneven)


def _roughness(depths: Map) -> float:
    """Return the typical distance from a parabola."""
    places = np.flatnonzero(np.isfinite(depths))
    if len(places) < BANDS // 2:
        return 0.0
    course = np.polynomial.Polynomial.fit(places, depths[places], 2)
    return float(np.median(np.abs(depths[places] - course(places))))
