"""The six statistics of a print's equalised histogram."""

import math

import numpy as np
from PIL import Image

from fsdist.prints.images import Grey

_LEVELS = 256


def histogram_statistics(image: Grey) -> dict[str, float]:
    """Silva, Marana and Paulino, equations 1 to 6. Entropy is in bits; a normal has kurtosis 3."""
    counts = np.array(Image.fromarray(image).histogram())
    equalised = np.rint((_LEVELS - 1) * counts.cumsum() / image.size).astype(int)
    shares = np.bincount(equalised, counts) / image.size
    (levels,) = shares.nonzero()
    shares = shares[levels]
    mean = float(shares @ levels)
    variance, third, fourth = (float(shares @ (levels - mean) ** power) for power in (2, 3, 4))
    return {
        "energy": float(shares @ shares),
        "entropy": float(shares @ np.log2(1 / shares)),
        "mean": mean,
        "variance": variance,
        "skewness": third / variance**1.5 if variance else math.nan,
        "kurtosis": fourth / variance**2 if variance else math.nan,
    }
