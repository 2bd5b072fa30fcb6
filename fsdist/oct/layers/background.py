"""The level and the noise of the dark parts of a band."""

import numpy as np

from fsdist.oct.compiled import Levels, Map, step
from fsdist.oct.layers.ascans import lower_quartile, mean_between

SAMPLES = 32
_DEPTHS = 8


@step
def background(columns: Levels, work: Map) -> tuple[float, float]:
    """Return a mean and a deviation, from stretches spread over the band. Most miss the skin."""
    count, depth = columns.shape
    means, spreads = work[0], work[1]
    for index in range(SAMPLES):
        start = index % _DEPTHS * depth // _DEPTHS
        stretch = columns[index * count // SAMPLES, start : start + depth // _DEPTHS]
        mean, squares = np.float32(mean_between(stretch, 0, len(stretch))), np.float32(0)
        for z in range(len(stretch)):
            off = np.float32(stretch[z]) - mean
            squares += off * off
        means[index], spreads[index] = mean, np.sqrt(squares / len(stretch))
    return lower_quartile(means, SAMPLES), max(lower_quartile(spreads, SAMPLES), 1.0)
