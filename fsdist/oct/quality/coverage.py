"""Where along y there is skin, and whether it ends as a finger does or all at once."""

import numpy as np

from fsdist.oct.compiled import Curve, Map, lean_kernel
from fsdist.oct.layers.ascans import SIDE
from fsdist.profile.scanner import VoxelSize

ABRUPT_UM = 150
_STEEPEST_SLOPE = 1.5  # steeper skin sends next to no light back
_OFF_GLASS_UM = 600  # skin counts for less the farther it is from the glass, and here for nothing
_BODY_UM = 1000  # along y: the finger is where so long a stretch has the most skin
_ENDED = 0.2  # of its width
_FLIGHT_UM = 400  # shaking does not go this far


def sudden_loss(outer: Map, glass: Map, voxel: VoxelSize) -> tuple[float, int]:
    """Return the greatest share of the skin's width that ends within 0.15 mm, and the band.

    A fingertip narrows over millimetres. Skin that begins suddenly counts too.
    """
    counts, widths, depths = sums = np.zeros((3, len(outer)))
    _sum_bands(outer, glass, voxel.z / _OFF_GLASS_UM, sums)
    if len(widths) < 2 or not widths.any():
        return np.nan, 0
    # Beyond the finger's end, the detector may take a bare glass for skin.
    run = min(len(widths), max(1, round(_BODY_UM / (SIDE * voxel.y))))
    start = int(np.convolve(widths, np.ones(run), "valid").argmax())
    middle = start + int(widths[start : start + run].argmax())
    widest = widths[middle]
    for outwards in (widths[middle:], widths[middle::-1]):
        outwards[np.logical_or.accumulate(outwards < _ENDED * widest)] = 0
    widths[_first_in_flight(depths, counts, voxel) :] = 0
    span = min(max(2, round(ABRUPT_UM / (SIDE * voxel.y))), len(widths) - 1)
    changes = np.abs(widths[span:] - widths[:-span]) / widest
    # A finger that leaves a glass near its end takes little contact with it, but all of its skin.
    counts /= counts.max()
    changes = np.maximum(changes, np.abs(counts[span:] - counts[:-span]) * (changes > _ENDED))
    first = int(changes.argmax())
    sharpest = first + int(np.abs(np.diff(widths[first : first + span + 1])).argmax())
    return float(changes[first]), sharpest + 1


@lean_kernel
def _sum_bands(outer: Map, glass: Map, fading: float, sums: Curve) -> None:
    """Add up each band's columns of skin, their nearness to any glass, and their depths."""
    for band in range(len(outer)):
        count = width = depths = 0.0
        for x in range(outer.shape[1]):
            depth, gap = outer[band, x], outer[band, x] - glass[band, x]
            count += depth == depth
            width += max(1 - gap * fading, 0.0) if gap > 0 else 1.0 * (depth == depth)
            depths += depth if depth > 0 else 0.0
        sums[0, band], sums[1, band], sums[2, band] = count, width, depths


def _first_in_flight(summed_depths: Curve, counts: Curve, voxel: VoxelSize) -> int:
    """Return the band from which the skin, though still in view, speeds away for good."""
    bands = np.flatnonzero(counts > counts.max() / 2)
    depths = summed_depths[bands] / counts[bands] * voxel.z
    lead = depths - _STEEPEST_SLOPE * SIDE * voxel.y * bands
    last_at_rest = int(lead.argmin())
    gone = depths[-1] - depths[last_at_rest] > _FLIGHT_UM
    return int(bands[last_at_rest]) + 1 if gone else len(counts)
