"""Square windows from all over a print."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fsdist.prints.images import Grey
from fsdist.prints.texture.cells import CELL, Cells, spread_over


def windows_of(image: Grey, cells: Cells, side: int, most: int, zoom: float = 1) -> Grey:
    """Return (window, y, x) around touched cells. `image` is `zoom` times the surveyed one."""
    centres = (spread_over(cells.touched, most) + 0.5) * CELL * zoom
    corners = np.clip(centres.astype(int) - side // 2, 0, np.array(image.shape) - side)
    return sliding_window_view(image, (side, side))[tuple(corners.T)]
