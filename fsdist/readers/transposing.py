"""Copying between arrays whose axes lie in different orders."""

import sys

import numpy as np

# Source rows that are read side by side must stay in the processor's nearest cache. Rows that lie
# a power of two apart compete for the same few lines of it, so fewer of those fit.
_ROWS_AT_ONCE = 256
_ALIGNED_ROWS_AT_ONCE = 32
_ALIGNED_BYTES = 512

_SQUARE = 8
_WORTH_A_KERNEL_BYTES = 2**16


def copy_into(target: np.ndarray, source: np.ndarray) -> None:
    """Do `target[...] = source` for three axes, faster where that means a transposition."""
    written, read = _fastest_axis(target), _fastest_axis(source)
    if written == read:
        target[...] = source
        return
    order = (3 - written - read, read, written)
    target, source = target.transpose(order), source.transpose(order)
    are_bytes = target.strides[2] == source.strides[1] == 1 and sys.byteorder == "little"
    if are_bytes and source.nbytes >= _WORTH_A_KERNEL_BYTES and min(source.shape[1:]) >= _SQUARE:
        _copy_in_squares(target, source)
    else:
        _copy_in_strips(target, source)


def _fastest_axis(array: np.ndarray) -> int:
    return min(range(3), key=lambda axis: (array.shape[axis] == 1, abs(array.strides[axis])))


def _copy_in_squares(target: np.ndarray, source: np.ndarray) -> None:
    from fsdist.readers.byte_squares import transpose_squares

    rows, columns = (size - size % _SQUARE for size in target.shape[1:])
    transpose_squares(
        target[:, :rows, :columns].view(np.uint64),
        source[:, :rows, :columns].swapaxes(1, 2).view(np.uint64),
    )
    target[:, rows:] = source[:, rows:]
    for column in range(columns, target.shape[2]):
        target[:, :, column] = source[:, :, column]


def _copy_in_strips(target: np.ndarray, source: np.ndarray) -> None:
    step = _ROWS_AT_ONCE if source.strides[2] % _ALIGNED_BYTES else _ALIGNED_ROWS_AT_ONCE
    for plane, values in zip(target, source, strict=True):
        for start in range(0, plane.shape[1], step):
            plane[:, start : start + step] = values[:, start : start + step]
