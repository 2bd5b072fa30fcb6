"""Copying between arrays whose axes lie in different orders.

NumPy transposes bytes at a quarter of the kernel's speed, which makes the ingest of a file whose
axes are reversed, such as NIfTI or MATLAB's, take 1.6 to 1.9 times as long.
"""

import numpy as np

_WORTH_A_KERNEL_BYTES = 2**16


def copy_into(target: np.ndarray, source: np.ndarray) -> None:
    """Do `target[...] = source` for three axes, faster where that means a transposition."""
    written, read = _fastest_axis(target), _fastest_axis(source)
    if written == read:
        target[...] = source
        return
    order = (3 - written - read, read, written)
    target, source = target.transpose(order), source.transpose(order)
    runs = target.strides[2] == source.strides[1] == source.itemsize
    alike = source.dtype.newbyteorder("=") == target.dtype
    if runs and alike and source.nbytes >= _WORTH_A_KERNEL_BYTES:
        _copy_in_squares(target, source)
    else:
        target[...] = source


def _fastest_axis(array: np.ndarray) -> int:
    return min(range(3), key=lambda axis: (array.shape[axis] == 1, abs(array.strides[axis])))


def _copy_in_squares(target: np.ndarray, source: np.ndarray) -> None:
    from fsdist.readers.volumes.squares import VECTOR_BYTES, transpose_squares

    side, bits = VECTOR_BYTES // source.itemsize, f"u{source.itemsize}"
    rows, columns = (size - size % side for size in target.shape[1:])
    squares = target[:, :rows, :columns]
    transpose_squares(squares.view(bits), source[:, :rows, :columns].swapaxes(1, 2).view(bits))
    if source.dtype != target.dtype:
        squares.byteswap(inplace=True)
    target[:, rows:] = source[:, rows:]
    for column in range(columns, target.shape[2]):
        target[:, :, column] = source[:, :, column]
