"""Ridge or valley, for each pixel.

A grid of nine lines of seven pixels is laid along the block's direction. The pixel is on a ridge
if the middle line is darker than the mean of the lines.
"""

import numpy as np
from numpy.typing import NDArray

from fsdist.prints.images import Grey
from fsdist.prints.nfiq.blocks import (
    BLOCK,
    DIRECTIONS,
    INVALID,
    PADDING,
    Binary,
    DirectionMap,
    turned_grid,
)
from fsdist.prints.nfiq.compiling import kernel, subroutine
from fsdist.prints.nfiq.maps.sums import sum_samples

_LINES, _LINE_LENGTH = 9, 7
_REACH = 5  # of the turned grid from its centre
_FILLING_ROUNDS = 3
_STRETCH = 64  # pixels searched for holes at a time

# A block and its surroundings are copied to a small patch. With that flattened, a sample lies at
# one fixed offset from every pixel, and the whole block is summed in one go.
_PATCH = BLOCK + 2 * _REACH
_Y, _X = turned_grid(_LINE_LENGTH, _LINES, centre=0)
_OFFSETS = (_Y + _REACH) * _PATCH + _X + _REACH
_OUTER_LINES = np.delete(_OFFSETS, _LINES // 2, axis=1).reshape(DIRECTIONS, -1)
# Samples are summed in fours, so the middle line gets an eighth from the zeros after the patch.
_MIDDLE_LINE = np.insert(_OFFSETS[:, _LINES // 2], 0, _PATCH * _PATCH, axis=1)
_SPAN = BLOCK * _PATCH


def binarise(working: Grey, direction: DirectionMap) -> Binary:
    """Return the image of ridges. Blocks with no direction are left as valley."""
    height, width = (side - 2 * PADDING for side in working.shape)
    binary = np.zeros((height, width), np.uint8)
    patch = np.zeros(_PATCH * _PATCH + _SPAN, np.uint8)
    _threshold(working, direction, patch, np.empty((2, _SPAN), np.int16), binary)
    _fill_holes(binary, binary.ravel())
    return binary


@kernel
def _threshold(
    working: Grey, direction: DirectionMap, patch: Grey, sums: NDArray[np.int16], binary: Binary
) -> None:
    middle, outer = sums[0], sums[1]
    for row in range(direction.shape[0]):
        for column in range(direction.shape[1]):
            if direction[row, column] == INVALID:
                continue
            top, left = row * BLOCK, column * BLOCK
            _copy_patch(working, top + PADDING - _REACH, left + PADDING - _REACH, patch)
            sum_samples(patch, _MIDDLE_LINE[direction[row, column]], middle)
            sum_samples(patch, _OUTER_LINES[direction[row, column]], outer)
            for y in range(BLOCK):
                ridge = binary[top + y, left:]
                for x in range(BLOCK):
                    ridge[x] = (_LINES - 1) * middle[y * _PATCH + x] < outer[y * _PATCH + x]


@subroutine
def _copy_patch(working: Grey, top: int, left: int, patch: Grey) -> None:
    for y in range(_PATCH):
        line = working[top + y, left:]
        for x in range(_PATCH):
            patch[y * _PATCH + x] = line[x]


@kernel
def _fill_holes(binary: Binary, pixels: Binary) -> None:
    """Flip pixels that differ from both neighbours in their row, and then in their column.

    `pixels` is the same image flattened. Its rows can be taken as one, as the margin is blank.
    """
    for _ in range(_FILLING_ROUNDS):
        for start in range(0, len(pixels) - 2, _STRETCH):
            before, line, after = pixels[start:], pixels[start + 1 :], pixels[start + 2 :]
            _flip_holes(before, line, after[:_STRETCH])
        for y in range(1, len(binary) - 1):
            _flip_holes(binary[y - 1], binary[y], binary[y + 1])


@subroutine
def _flip_holes(before: Binary, line: Binary, after: Binary) -> None:
    """The three may overlap: a pixel then sees the flip of the one before it, as it must."""
    # Holes are rare, and the processor looks for one dozens of pixels at a time.
    holes = np.uint8(0)
    for i in range(len(after)):
        holes = np.uint8(holes | (before[i] ^ line[i]) & (after[i] ^ line[i]))
    if holes:
        for i in range(len(after)):
            line[i] ^= (before[i] ^ line[i]) & (after[i] ^ line[i])
