"""The truths that extracted prints and sweat glands are held to."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from scipy import ndimage

from testbed.real_volumes import read_bscans

ALONG_X = {"ridge_angle": 0, "ridge_bend": 0}


def correlation(image: Any, ridges: np.ndarray) -> float:
    """Correlate a print's darkness with the true ridges, over the whole field."""
    truth = Image.fromarray(ridges).resize(image.shape[::-1], Image.Resampling.BOX)
    return -float(np.corrcoef(np.ravel(image), np.ravel(truth))[0, 1])


def marked_glands(data: Path) -> list[slice]:
    """Return the extent along x of each gland that the database's authors marked in any B-scan."""
    marked = read_bscans(data / "oct/labels/glands").any(axis=(0, 2))
    return [extent for (extent,) in ndimage.find_objects(ndimage.label(marked)[0])]
