"""Voxels that follow each other in a file, or in a compressed stream."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fsdist.errors import ScanError
from fsdist.readers.limits import MIB
from fsdist.readers.volumes.planes import Planes


def contiguous_planes(
    file: Any, offset: int, shape: tuple[int, ...], dtype: np.dtype, axes: str
) -> Planes:
    """Read each block with one call. Mapping the file would hold its pages."""
    plane_bytes = math.prod(shape[1:]) * dtype.itemsize

    def blocks(count: int, wanted: range) -> Iterator[np.ndarray]:
        for start in wanted[::count]:
            block = np.empty((min(count, wanted.stop - start), *shape[1:]), dtype)
            file.seek(offset + start * plane_bytes)
            if file.readinto(block.reshape(-1).view(np.uint8).data) < block.nbytes:
                raise ScanError("it is cut short. Copy it in again.")
            yield block

    return Planes(shape, dtype, axes, blocks)


def packed_planes(
    stream: Callable[[], Any], offset: int, shape: tuple[int, ...], dtype: np.dtype, axes: str
) -> Planes:
    """Read from a `stream` that only goes forwards, and so is opened anew for each range."""

    def blocks(count: int, wanted: range) -> Iterator[np.ndarray]:
        with stream() as opened:
            yield from contiguous_planes(opened, offset, shape, dtype, axes).blocks(count, wanted)
            while wanted.stop == shape[0] and opened.read(MIB):
                pass  # the checksum comes at the end

    return Planes(shape, dtype, axes, blocks, seeks=False)
