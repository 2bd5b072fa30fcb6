"""NIfTI files. Axes are in the order that nibabel shows."""

import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np

from fsdist.errors import ScanError
from fsdist.profile.layout import FileLayout
from fsdist.readers.files import extra
from fsdist.readers.volumes.arrays import volume_axes
from fsdist.readers.volumes.geometry import in_um, with_sizes
from fsdist.readers.volumes.planes import ARRAY_AXES, Planes
from fsdist.readers.volumes.runs import contiguous_planes, packed_planes

_LONGEST_HEADER_BYTES = 540


@contextmanager
def open_planes(file: BinaryIO, layout: FileLayout) -> Iterator[Planes]:
    nibabel = extra("nibabel", "nifti")
    is_packed = file.read(2) == b"\x1f\x8b"

    def stream() -> Any:
        file.seek(0)
        return gzip.open(file) if is_packed else file

    start = stream().read(_LONGEST_HEADER_BYTES)
    versions = (nibabel.Nifti1Header, nibabel.Nifti2Header)
    version = next((version for version in versions if version.may_contain_header(start)), None)
    if version is None:
        raise ScanError("it is not a NIfTI file, or its header is damaged. Copy it in again.")
    header = version(start[: version.sizeof_hdr], check=False)
    kept = volume_axes(header.get_data_shape())
    order = layout.axes or ARRAY_AXES
    shape = tuple(header.get_data_shape()[axis] for axis in reversed(kept))
    offset = max(header.get_data_offset(), header.single_vox_offset)
    run = (offset, shape, header.get_data_dtype(), order[::-1])
    planes = packed_planes(stream, *run) if is_packed else contiguous_planes(file, *run)
    unit = header.get_xyzt_units()[0].replace("unknown", "mm")  # as every reader takes it
    sizes = (in_um(header.get_zooms()[axis], unit if axis < 3 else None) for axis in kept)
    yield with_sizes(_scaled(planes, *header.get_slope_inter()), order, sizes)._replace(order=order)


def _scaled(planes: Planes, slope: float | None, intercept: float | None) -> Planes:
    if slope is None or (slope, intercept) == (1, 0):
        return planes
    dtype = np.result_type(planes.dtype, np.float32)

    def blocks(count: int, wanted: range) -> Iterator[np.ndarray]:
        for block in planes.blocks(count, wanted):
            yield block * dtype.type(slope) + dtype.type(intercept)

    return planes._replace(dtype=dtype, blocks=blocks)
