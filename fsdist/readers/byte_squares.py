"""Transposing bytes in squares of 8x8, each held in eight little-endian words."""

import numpy as np
from numba import njit, types

from fsdist.compiling import kernel

_WORDS = types.Array(types.uint64, 3, "A", aligned=False)


@njit(inline="always")
def _exchange(upper: np.uint64, lower: np.uint64, bits: int, mask: int) -> tuple:
    """Swap the off-diagonal blocks of two rows, `bits` wide each."""
    difference = ((upper >> np.uint64(bits)) ^ lower) & np.uint64(mask)
    return upper ^ (difference << np.uint64(bits)), lower ^ difference


@njit(inline="always")
def _four_rows(words: np.ndarray, row: int, column: int) -> tuple:
    """Transpose the two 4x4 squares in four words that lie under each other."""
    a, b = _exchange(words[row, column], words[row + 1, column], 8, 0x00FF00FF00FF00FF)
    c, d = _exchange(words[row + 2, column], words[row + 3, column], 8, 0x00FF00FF00FF00FF)
    a, c = _exchange(a, c, 16, 0x0000FFFF0000FFFF)
    b, d = _exchange(b, d, 16, 0x0000FFFF0000FFFF)
    return a, b, c, d


@kernel(signature_or_function=types.void(_WORDS, _WORDS.copy(readonly=True)))
def transpose_squares(targets: np.ndarray, sources: np.ndarray) -> None:
    """Transpose each plane. Both arrays are bytes, viewed as words along their last axis."""
    for plane in range(len(sources)):
        target, source = targets[plane], sources[plane]
        for across in range(source.shape[1]):
            for down in range(target.shape[1]):
                upper = _four_rows(source, 8 * down, across)
                lower = _four_rows(source, 8 * down + 4, across)
                for row in range(4):
                    left, right = _exchange(upper[row], lower[row], 32, 0xFFFFFFFF)
                    target[8 * across + row, down] = left
                    target[8 * across + row + 4, down] = right
