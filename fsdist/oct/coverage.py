"""Where along y there is skin, and whether it ends as a finger does or all at once."""

import numpy as np

from fsdist.oct.ascans import SIDE
from fsdist.oct.compiled import Mask

ABRUPT_UM = 360


def sudden_loss(skin: Mask, voxel_y_um: float) -> tuple[float, float]:
    """Return the greatest share of the skin's width that ends within 0.36 mm, and the B-scan.

    A fingertip narrows over millimetres. Skin that begins suddenly counts too.
    """
    widths = skin.sum(axis=1)
    if len(widths) < 2 or not widths.any():
        return np.nan, np.nan
    span = min(max(1, round(ABRUPT_UM / (SIDE * voxel_y_um))), len(widths) - 1)
    changes = np.abs(widths[span:] - widths[:-span])
    first = int(changes.argmax())
    sharpest = first + int(np.abs(np.diff(widths[first : first + span + 1])).argmax())
    return float(changes[first] / widths.max()), float(SIDE * (sharpest + 1))
