"""Dask arrays whose rows are read when they are used, and only those."""

import math
import uuid
from collections.abc import Callable, Sequence
from typing import Any

import dask.array as da
import numpy as np

from fsdist.store.arrays.read_ahead import READ_BYTES


def lazy_rows(
    load: Callable[[range], np.ndarray], shape: Sequence[int], dtype: Any, rows: int | None = None
) -> da.Array:
    """Make an array of which `load` gives consecutive rows. By default a chunk is one read."""
    source = _Rows(load, tuple(shape), np.dtype(dtype))
    rows = rows or max(1, READ_BYTES // max(1, math.prod(shape[1:]) * source.dtype.itemsize))
    if not all(shape):
        return da.empty(shape, dtype=dtype, chunks=-1)
    return da.from_array(
        source,
        chunks=(rows, *shape[1:]),
        name=f"read-{uuid.uuid4().hex}",
        meta=np.empty((0,) * len(shape), dtype),
        fancy=False,
    )


def padded(
    arrays: Sequence[np.ndarray | None], shape: Sequence[int], fill: np.generic
) -> np.ndarray:
    """Stack arrays that may be smaller than `shape`, or missing."""
    stack = np.empty((len(arrays), *shape), fill.dtype)
    for target, array in zip(stack, arrays, strict=True):
        if array is None or array.shape != target.shape:
            target[...] = fill
        if array is not None and array.size:
            array = array.reshape(array.shape + (1,) * (target.ndim - array.ndim))
            target[tuple(map(slice, array.shape))] = array
    return stack


class _Rows:
    """What dask needs of an array. It hands down a user's slices, so little more is read."""

    def __init__(
        self, load: Callable[[range], np.ndarray], shape: tuple[int, ...], dtype: np.dtype
    ) -> None:
        self._load, self.shape, self.dtype, self.ndim = load, shape, dtype, len(shape)

    def __getitem__(self, key: Any) -> np.ndarray:
        first, *rest = key if isinstance(key, tuple) else (key,)
        rows = range(self.shape[0])[first]
        if isinstance(rows, int):
            return self._load(range(rows, rows + 1))[(0, *rest)]
        if not rows:
            return np.empty((0, *self.shape[1:]), self.dtype)[(slice(None), *rest)]
        return self._load(range(min(rows), max(rows) + 1))[(slice(None, None, rows.step), *rest)]
