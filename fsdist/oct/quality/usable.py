"""The evidence for a fingerprint: how much skin has two layers and clear ridges."""

import numpy as np

from fsdist.oct.filters import Map, filtered, median, resampling
from fsdist.oct.ridges import PATCH_UM, PERIODS_UM, Ridges, find_ridges
from fsdist.variables.screening import USABLE_CLARITY

_SEAM_UM = 400  # to either side of a jump, a matcher meets false minutiae
_JUMP_UM = 70  # a seventh of a period; smaller jumps leave each ridge joined
# Chance may leave a little area clear, so it counts only beyond one of these.
_CHANCE_MM2, _CHANCE_SHARE = 6, 0.2
_OTHER_SCALES = (2, 1 / 2, 4, 1 / 4)  # at which a scan without human ridges is looked at again
_CONVINCING = 0.25  # the clarity that it then needs, as each further look is a further chance
_FEWEST_PATCHES = 2
_WIDEST_COLUMN_UM = 220  # two to a usual period


def measure_ridges(
    cues: Map, jumps_um: Map, field_um: tuple[float, float]
) -> dict[str, float | np.ndarray]:
    """Take the cues of `find_ridges` and each B-scan's sideways jump."""
    if not cues.size:
        cues = np.full((4, 1, 1), np.nan, np.float32)
    ridges = find_ridges(cues, field_um)
    best = np.fmax(ridges.outer, ridges.inner)
    clear = (best >= USABLE_CLARITY) & (ridges.inner == ridges.inner)
    to_patches = (
        resampling(a, b, 0.3 * a / b) for a, b in zip(cues.shape[1:], best.shape, strict=True)
    )
    usable = filtered(cues[2] == cues[2], *to_patches) * clear
    field_mm2 = field_um[0] * field_um[1] / 1e6
    share = unbroken = float(usable.sum()) / usable.size
    if share < min(_CHANCE_MM2 / (field_mm2 + 1e-9), _CHANCE_SHARE):
        share, unbroken, clear = 0.0, 0.0, best == best
    elif (at_jumps := np.flatnonzero(jumps_um > _JUMP_UM)).size:
        rows = np.arange(len(jumps_um))
        seams = np.abs(rows[:, None] - at_jumps).min(axis=1) * field_um[0] / len(rows) < _SEAM_UM
        unbroken = float(np.mean(usable.mean(axis=1)[rows * len(usable) // len(rows)] * ~seams))

    # Over the usable skin, or over all of it if none is.
    sums = np.fmax([best[clear], ridges.outer[clear], ridges.inner[clear]], 0).sum(axis=1)
    either, outer, inner = (sums / (np.count_nonzero(clear) or np.nan)).tolist()
    return {
        "usable_area_mm2": share * field_mm2,
        "unusable_area_mm2": (1 - share) * field_mm2,
        "usable_share": share,
        "unbroken_area_mm2": unbroken * field_mm2,
        "clarity": either,
        "outer_clarity": outer,
        "inner_clarity": inner,
        "ridge_period_um": _period_um(ridges, cues, field_um),
        "outer_clarity_map": ridges.outer,
        "inner_clarity_map": ridges.inner,
    }


def _period_um(ridges: Ridges, cues: Map, field_um: tuple[float, float]) -> float:
    """With a wrong voxel size the ridges are there, but at no human period."""
    clarity, period = _clear_period(ridges)
    if np.isnan(clarity) or (clarity > USABLE_CLARITY and PERIODS_UM[0] < period < PERIODS_UM[1]):
        return period
    for scale in _OTHER_SCALES:
        # Of a field that grows, a part as large as before is enough.
        kept = [min(count, round(count / scale)) for count in cues.shape[1:]]
        top, left = ((count - keep) // 2 for count, keep in zip(cues.shape[1:], kept, strict=True))
        column_um = np.divide(field_um, cues.shape[1:]) * scale
        height, width = column_um * kept
        if min(height, width) > _FEWEST_PATCHES * PATCH_UM and max(column_um) < _WIDEST_COLUMN_UM:
            part = cues[:, top : top + kept[0], left : left + kept[1]]
            other, at_scale = _clear_period(find_ridges(part, (height, width)))
            if other > max(clarity, _CONVINCING):
                clarity, period = other, at_scale / scale
    return period if clarity > USABLE_CLARITY / 2 else np.nan


def _clear_period(ridges: Ridges) -> tuple[float, float]:
    """Return the median clarity of the skin, and the median period of its clear patches."""
    best = np.fmax(ridges.outer, ridges.inner)
    return median(best), median(ridges.period_um[best >= USABLE_CLARITY])
