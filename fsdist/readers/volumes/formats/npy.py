"""NumPy's .npy files. Only the header is parsed, so a pickle in one is never loaded."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

from numpy.lib import format as npy

from fsdist.errors import ScanError
from fsdist.profile.layout import FileLayout
from fsdist.readers.volumes.arrays import volume_axes
from fsdist.readers.volumes.planes import ARRAY_AXES, Planes
from fsdist.readers.volumes.runs import contiguous_planes


@contextmanager
def open_planes(file: IO[bytes], layout: FileLayout) -> Iterator[Planes]:
    planes = described_by_header(file, layout, partial(contiguous_planes, file))
    file.seek(planes.nbytes, 1)
    if file.read(len(npy.MAGIC_PREFIX)) == npy.MAGIC_PREFIX:
        raise ScanError("it holds several arrays, one after another. Save each in its own file.")
    yield planes


def described_by_header(file: IO[bytes], layout: FileLayout, make: Callable[..., Planes]) -> Planes:
    shape, fortran_order, dtype = read_header(file)
    shape = tuple(shape[axis] for axis in volume_axes(shape))
    order = slice(None, None, -1 if fortran_order else 1)
    axes = layout.axes or ARRAY_AXES
    return make(file.tell(), shape[order], dtype, axes[order])._replace(order=axes)


def read_header(file: IO[bytes]) -> tuple:
    """Return the shape, whether the order is Fortran's, and the type."""
    major, _ = npy.read_magic(file)
    return npy.read_array_header_1_0(file) if major == 1 else npy.read_array_header_2_0(file)
