"""MATLAB's .mat files. Axes are in the order that MATLAB shows."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np

from fsdist.profile.layout import FileLayout
from fsdist.readers.formats.arrays import choose_array, volume_axes
from fsdist.readers.limits import check_piece
from fsdist.readers.planes import ARRAY_AXES, Planes

_HDF5_SIGNATURE = b"\x89HDF"
_HDF5_STARTS = (0, 512)  # Octave's and MATLAB's


@contextmanager
def open_planes(file: BinaryIO, layout: FileLayout) -> Iterator[Planes]:
    head = file.read(1024)
    file.seek(0)
    if any(head.startswith(_HDF5_SIGNATURE, start) for start in _HDF5_STARTS):
        from fsdist.readers.formats import hdf5

        with hdf5.open_planes(file, layout) as planes:
            yield planes
        return
    array = _load(file, layout)
    volume = array.reshape([array.shape[axis] for axis in volume_axes(array.shape)], order="F")
    axes = layout.axes or ARRAY_AXES
    volume = np.moveaxis(volume, axes.index("y"), 0)
    yield Planes(volume.shape, volume.dtype, "y" + axes.replace("y", ""), lambda _: iter([volume]))


def _load(file: BinaryIO, layout: FileLayout) -> Any:
    from scipy.io import loadmat, whosmat

    shapes = {name: shape for name, shape, _ in whosmat(file)}
    name = choose_array(shapes, layout)
    check_piece(math.prod(shapes[name]), name)
    return loadmat(file, variable_names=[name])[name]
