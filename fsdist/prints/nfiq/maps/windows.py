"""The 24x24 window through which each block is seen, laid out so that many are read at once.

The image is cut into cells of 8x8 pixels and stored as 64 planes, one for each place in a cell.
The same pixel of successive windows then lies at successive addresses. A window has the number
of the top left cell of its 5x5 cells: the middle 3x3 are the window, and the rest is room to turn.
"""

from typing import NamedTuple, Self

import numpy as np

from fsdist.prints.images import Grey
from fsdist.prints.nfiq.blocks import BLOCK, PADDING, Integers

WINDOW = 24
_CELLS_EACH_WAY = 5


class Windows(NamedTuple):
    planes: Grey  # [y in the cell, x in the cell, row of cells, column of cells]
    of_block: Integers  # the number of each block's window

    @classmethod
    def of(cls, working: Grey) -> Self:
        height, width = (side - 2 * PADDING for side in working.shape)
        row_spans, rows = _lay_out(height)
        column_spans, columns = _lay_out(width)
        mosaic = np.concatenate([working[span] for span in row_spans])
        mosaic = np.concatenate([mosaic[:, span] for span in column_spans], axis=1)
        cells = mosaic.reshape(len(mosaic) // BLOCK, BLOCK, -1, BLOCK)
        return cls(cells.transpose(1, 3, 0, 2).copy(), rows[:, None] * cells.shape[2] + columns)

    @property
    def total(self) -> int:
        """How many numbers there are. Those that belong to no block hold nothing of use."""
        return int(self.of_block[-1, -1]) + 1

    def addresses(self, y: Integers, x: Integers) -> Integers:
        """Where pixels of window 0 lie in the flattened planes, given from its top left corner."""
        rows, columns = self.planes.shape[2:]
        plane = y % BLOCK * BLOCK + x % BLOCK
        return (plane * rows + y // BLOCK + 1) * columns + x // BLOCK + 1


def _lay_out(size: int) -> tuple[list[slice], Integers]:
    """Along one axis, return the spans of pixels to join and the cell of each block's window.

    Windows start one block before their own, but within the image and short of its last pixel.
    So the last is off the grid, and its cells are added at the end.
    """
    last_start = size - WINDOW - 1
    blocks = np.arange(-(-size // BLOCK))
    starts = np.maximum(np.minimum(blocks * BLOCK, size - BLOCK) - BLOCK, 0)
    grid_cells = -(-last_start // BLOCK) + _CELLS_EACH_WAY - 1
    first = PADDING - BLOCK
    spans = [
        slice(first, first + grid_cells * BLOCK),
        slice(first + last_start, first + last_start + _CELLS_EACH_WAY * BLOCK),
    ]
    return spans, np.where(starts < last_start, starts // BLOCK, grid_cells)
