"""Copying between arrays whose axes lie in different orders."""

import numpy as np

# Source rows that are read side by side must stay in the processor's nearest cache. Rows that lie
# a power of two apart compete for the same few lines of it, so fewer of those fit.
_ROWS_AT_ONCE = 256
_ALIGNED_ROWS_AT_ONCE = 32
_ALIGNED_BYTES = 512


def copy_into(target: np.ndarray, source: np.ndarray) -> None:
    """Do `target[...] = source` for three axes, in strips where that means a transposition."""
    written, read = _fastest_axis(target), _fastest_axis(source)
    if written == read:
        target[...] = source
        return
    order = (3 - written - read, read, written)
    aligned = source.strides[written] % _ALIGNED_BYTES == 0
    step = _ALIGNED_ROWS_AT_ONCE if aligned else _ROWS_AT_ONCE
    for plane, values in zip(target.transpose(order), source.transpose(order), strict=True):
        for start in range(0, plane.shape[1], step):
            plane[:, start : start + step] = values[:, start : start + step]


def _fastest_axis(array: np.ndarray) -> int:
    return min(range(3), key=lambda axis: (array.shape[axis] == 1, abs(array.strides[axis])))
