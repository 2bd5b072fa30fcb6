"""Signs of a fake finger. A live one has one inner layer, which repeats the outer print."""

import numpy as np

from fsdist.oct.compiled import Mask
from fsdist.oct.extraction.cells import Spans
from fsdist.oct.extraction.sampling import PROFILES_IN_A_PATCH
from fsdist.oct.filters import Map, median

_WORN_CLARITY = 0.35  # a ratio of signal to noise


def layer_strengths(profiles: Map, spans: Spans) -> tuple[float, float]:
    """Return the two steepest rises in brightness below the outer layer, against its own.

    Each is the median over patches of skin, so glands and faulty A-scans do not count.
    """
    group = max(1, min(PROFILES_IN_A_PATCH, len(profiles)))
    whole = profiles[: len(profiles) // group * group]
    patches = whole.reshape(-1, group, *profiles.shape[1:]).mean(axis=1)
    patches = patches[np.isfinite(patches[..., 0])]
    edge, outer = spans.edge, 2 * spans.band
    if not len(patches) or patches.shape[1] <= outer + 2 * edge:
        return np.nan, np.nan

    contrast = np.maximum(patches[:, outer] - np.fmin.reduce(patches, axis=1), 1)
    sums = np.cumsum(patches[:, outer:], axis=1)
    rise = (sums[:, 2 * edge :] - 2 * sums[:, edge:-edge] + sums[:, : -2 * edge]) / edge
    rise = np.fmax(rise, 0) / contrast[:, None]
    elsewhere = np.abs(np.arange(rise.shape[1]) - rise.argmax(axis=1)[:, None]) > 2 * edge
    return median(rise.max(axis=1)), median((rise * elsewhere).max(axis=1))


def agreement(outer: Map, inner: Map, skin: Mask, outer_clarity: float) -> float:
    """Return the correlation of the two prints, or NaN if worn skin leaves nothing to compare."""
    if not outer_clarity > _WORN_CLARITY:
        return np.nan
    first, second = outer[skin] - outer[skin].mean(), inner[skin] - inner[skin].mean()
    spread = float(np.sqrt(np.sum(first**2) * np.sum(second**2)))
    return float(np.sum(first * second)) / spread if spread else np.nan
