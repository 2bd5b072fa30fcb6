"""Faults of whole B-scans: blank ones, and those of a mirror that stood still."""

from typing import NamedTuple

import numpy as np

from fsdist.oct.filters import Mask
from fsdist.oct.layers.ascans import SIDE
from fsdist.oct.quality.traces import Traces

STALLED = 0.45  # `renewal` is 1 in a moving scan, and under this with fresh noise alone
_DEAD = 0.2  # of the usual level of the tissue, or of the surface
_FAINT = 0.15  # tissue that is darker beside its surface may come and go by chance
_GLARE = 0.5  # of a saturated B-scan's level is more than sound ones have
_RANKS = (0.25, 0.75)  # one of the two is that of a sound B-scan, even where most are dead
_LEAST_WIDTH = 0.3  # of the widest band of skin
_LONGEST_GAP_UM = 300  # no finger leaves and is back so soon


class Bscans(NamedTuple):
    blank: Mask  # for each B-scan
    stalled: Mask  # for each band
    air: float  # the usual level above the skin


def check_bscans(traces: Traces, skin: Mask, voxel_y_um: float) -> Bscans:
    """A B-scan is blank if it is one value throughout, or lacks the skin that those around have."""
    widths = skin.sum(axis=1)
    with_skin = widths > _LEAST_WIDTH * widths.max(initial=0)
    on_skin = with_skin.repeat(SIDE)
    blank, air = np.zeros(len(on_skin), bool), np.nan
    if on_skin.any():
        ranked = np.sort(np.array([traces.air, traces.height, traces.tissue])[:, on_skin])
        (air, _, dim), (_, height, sound) = ranked.T[[int(at * ranked.shape[1]) for at in _RANKS]]
        # A cover glass reflects with or without a finger, so it is the tissue that must be there.
        tissue, flat = traces.tissue - air, traces.height < _DEAD * height
        dark = (tissue < _DEAD * (sound - air)) & (flat | (sound - air > _FAINT * height))
        blank = on_skin & (dark | (flat & (tissue * _GLARE > dim - air)))
    if not with_skin.all():
        blank |= _lost_bands(traces.probes, with_skin, SIDE * voxel_y_um).repeat(SIDE)
    return Bscans(blank, with_skin & (traces.renewal < STALLED), float(air))


def _lost_bands(probes: np.ndarray, with_skin: Mask, band_um: float) -> Mask:
    lost, bands = np.zeros(len(with_skin), bool), np.flatnonzero(with_skin)
    for gap in np.flatnonzero(np.diff(bands) > 1):
        between = slice(bands[gap] + 1, bands[gap + 1])
        lost[between] = (between.stop - between.start) * band_um <= _LONGEST_GAP_UM
    if probes.size:
        bare = probes[~with_skin]
        lost[~with_skin] |= ~(np.fmax.reduce(bare, (1, 2)) > np.fmin.reduce(bare, (1, 2)))
    return lost
