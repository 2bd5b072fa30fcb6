"""Memory that each thread keeps from one search to the next.

The system clears every fresh page, which for the search's large arrays takes a third as long as
the search itself. A thread keeps about 15 MB.
"""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fsdist.oct.prefetching import CACHE_LINE
from fsdist.oct.vectors import LANES

_LARGEST = 2**23  # bytes; enough for the sums of a group of bands, unless one band is larger


class _Kept(threading.local):
    def __init__(self) -> None:
        self.blocks: dict[str, NDArray[np.uint8]] = {}
        self.in_use = False


_kept = _Kept()


@contextmanager
def reusing_memory() -> Iterator[None]:
    """Within this, an array from `scratch` lasts only until its name is asked for again."""
    _kept.in_use = True
    try:
        yield
    finally:
        _kept.in_use = False


def scratch(name: str, shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """Return an array with any content, from a cache line on, and with a vector's room after it."""
    size = (math.prod(shape) + LANES) * np.dtype(dtype).itemsize
    blocks = _kept.blocks if _kept.in_use and size <= _LARGEST else {}
    if name not in blocks or len(blocks[name]) < size:
        block = np.empty(size + CACHE_LINE, np.uint8)
        blocks[name] = block[-block.ctypes.data % CACHE_LINE :]
    return np.ndarray(shape, dtype, blocks[name])
