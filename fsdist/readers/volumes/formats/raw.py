"""Bare voxels, as the scanner profile describes them."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import numpy as np

from fsdist.errors import ScanError
from fsdist.profile.layout import FileLayout
from fsdist.readers.volumes.planes import ARRAY_AXES, Planes
from fsdist.readers.volumes.runs import contiguous_planes


@contextmanager
def open_planes(file: BinaryIO, layout: FileLayout) -> Iterator[Planes]:
    if not layout.raw or not layout.shape:
        raise ScanError(
            "a raw file does not say what it holds. In the scanner profile, set "
            'shape = [y, x, z] and raw = { dtype = "uint8" }.'
        )
    axes = layout.axes or ARRAY_AXES
    shape = tuple(layout.shape[ARRAY_AXES.index(axis)] for axis in axes)
    dtype = np.dtype(layout.raw.dtype).newbyteorder(layout.raw.byte_order)
    size = file.seek(0, os.SEEK_END)
    expected = layout.raw.header_bytes + math.prod(shape) * dtype.itemsize
    if size != expected:
        raise ScanError(
            f"it has {size:,} bytes, but the scanner profile describes {expected:,}. "
            "Copy it in again, or correct shape and raw in the profile."
        )
    yield contiguous_planes(file, layout.raw.header_bytes, shape, dtype, axes)
