"""Faults of whole B-scans: blank ones, and those of a mirror that stood still."""

from typing import NamedTuple

import numpy as np

from fsdist.oct.filters import Map, Mask, quantile
from fsdist.oct.layers.ascans import SIDE
from fsdist.oct.quality.traces import Traces

STALLED = 0.45  # `renewal` is 1 in a moving scan, and under this with fresh noise alone
_DEAD = 0.2  # of the usual level of the tissue, or of the surface
_FAINT = 0.15  # tissue that is darker beside its surface may come and go by chance
_GLARE = 0.5  # of a saturated B-scan's level is more than sound ones have
_USUAL = 0.75  # the rank of a sound B-scan, even where most are dead
_LONGEST_GAP_UM = 300  # no finger leaves and is back so soon


class Bscans(NamedTuple):
    blank: Mask  # for each B-scan
    offset: Map  # the same: how much deeper its surface is than its band's, in voxels
    stalled: Mask  # for each band


def check_bscans(traces: Traces, skin: Mask, voxel_y_um: float) -> Bscans:
    """A B-scan is blank if it is one value throughout, or lacks the skin that those around have."""
    surface, widths = traces.surface, skin.sum(axis=1)
    with_skin = widths > 0.3 * widths.max(initial=0)
    peak = surface.max(axis=1)
    height = peak - surface.min(axis=1)
    on_skin = with_skin.repeat(SIDE)
    usual = quantile(height[on_skin], _USUAL)
    # A cover glass reflects with or without a finger, so it is the tissue that must be there.
    tissue = traces.tissue - quantile(surface[on_skin, 0], 1 - _USUAL)
    sound = quantile(tissue[on_skin], _USUAL)
    dark = (tissue < _DEAD * sound) & ((sound > _FAINT * usual) | (height < _DEAD * usual))
    glaring = (tissue > quantile(tissue[on_skin], 1 - _USUAL) / _GLARE) & (height < _DEAD * usual)
    blank = on_skin & (dark | glaring)

    lost = np.zeros(len(skin), bool)
    bands = np.flatnonzero(with_skin)
    for gap in np.flatnonzero(np.diff(bands) > 1):
        between = slice(bands[gap] + 1, bands[gap + 1])
        lost[between] = (between.stop - between.start) * SIDE * voxel_y_um <= _LONGEST_GAP_UM
    if traces.probes.size and not with_skin.all():
        probes = traces.probes[~with_skin]
        lost[~with_skin] |= ~(np.fmax.reduce(probes, (1, 2)) > np.fmin.reduce(probes, (1, 2)))
    blank |= lost.repeat(SIDE)

    # The centre of what rises above half the reflection's height.
    half = (np.maximum(surface[:, 0], surface[:, -1]) + peak) / 2
    excess = np.maximum(surface - half[:, None], 0) + np.float32(1e-20)
    centre = excess @ np.arange(surface.shape[1], dtype=np.float32) / excess.sum(axis=1)
    offset = np.where(blank, np.nan, centre - traces.centre.repeat(SIDE))
    return Bscans(blank, offset, with_skin & (traces.renewal < STALLED))
