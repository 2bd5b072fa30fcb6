"""NumPy's .npy files. Only the header is parsed, so a pickle in one is never loaded."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from numpy.lib import format as npy

from fsdist.profile.layout import FileLayout
from fsdist.readers.formats.arrays import volume_axes
from fsdist.readers.formats.raw import contiguous_planes
from fsdist.readers.planes import ARRAY_AXES, Planes


@contextmanager
def open_planes(file: IO[bytes], layout: FileLayout) -> Iterator[Planes]:
    shape, fortran_order, dtype = read_header(file)
    shape = tuple(shape[axis] for axis in volume_axes(shape))
    order = slice(None, None, -1 if fortran_order else 1)
    axes = layout.axes or ARRAY_AXES
    yield contiguous_planes(file, file.tell(), shape[order], dtype, axes[order])


def read_header(file: IO[bytes]) -> tuple:
    """Return the shape, whether the order is Fortran's, and the type."""
    major, _ = npy.read_magic(file)
    return npy.read_array_header_1_0(file) if major == 1 else npy.read_array_header_2_0(file)
