"""Sweat glands: ducts that cross the epidermis, seen from above as small bright spots."""

import numpy as np

from fsdist.oct.compiled import Mask, kernel
from fsdist.oct.filters import (
    Map,
    MaskedBlur,
    filtered,
    median,
    median_of_three_rows,
    resampling,
)

_PIXEL_UM = 32
_DUCT_SIGMA_UM = 26
_SURROUND_SIGMA_UM = 110
_SPACING_UM = 150
_THRESHOLD = 3.8  # in robust deviations of the epidermis
_LEAST_DEVIATION = 0.1  # in grey levels; an epidermis may be clipped to black


def find_glands(upper: Map, lower: Map, field_um: tuple[float, float]) -> Map:
    """Return (y, x) in µm from the field's corner, given the two halves of the epidermis."""
    scores = _scores(upper, lower, field_um)
    peaks = np.argwhere(_peaks(scores, _THRESHOLD, round(_SPACING_UM / _PIXEL_UM)))
    return (peaks + 0.5) * np.divide(field_um, scores.shape)


def _scores(upper: Map, lower: Map, field_um: tuple[float, float]) -> Map:
    """Return how far each place stands out from its surroundings, in robust deviations."""
    on_skin = np.isfinite(upper)
    axes = []
    for length, um in zip(upper.shape, field_um, strict=True):
        count = min(length, max(1, round(um / _PIXEL_UM)))
        axes.append(resampling(length, count, _DUCT_SIGMA_UM * length / um))
    share = filtered(on_skin.astype(np.float32), *axes)
    skin = share > 0.95
    surround = MaskedBlur(skin, *(_SURROUND_SIGMA_UM * np.divide(skin.shape, field_um)))

    def standing_out(cells: Map) -> Map:
        image = filtered(median_of_three_rows(np.where(on_skin, cells, 0)), *axes) / (share + 1e-6)
        return np.where(skin, image - surround(image), 0)

    def in_deviations(image: Map) -> Map:
        deviation = 1.48 * median(np.abs(image[::2, ::2][skin[::2, ::2]]))
        return image / np.fmax(deviation, _LEAST_DEVIATION)

    # A duct that leans shows best in one half, and the outer layer's glare spills into the upper.
    deep = standing_out(lower)
    return np.maximum(in_deviations(deep), in_deviations(deep + standing_out(upper)))


@kernel
def _peaks(scores: Map, threshold: float, reach: int) -> Mask:
    """Mark the highest point of each neighbourhood, and of equals the first."""
    rows, columns = scores.shape
    peaks = np.zeros((rows, columns), np.bool_)
    for y in range(rows):
        for x in range(columns):
            if scores[y, x] > threshold:
                highest = True
                for v in range(max(0, y - reach), min(rows, y + reach + 1)):
                    for u in range(max(0, x - reach), min(columns, x + reach + 1)):
                        highest &= scores[v, u] <= scores[y, x] and not peaks[v, u]
                peaks[y, x] = highest
    return peaks
