"""HDF5 files, among them netCDF's from version 4, MATLAB's from 7.3, and Octave's."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import h5py

from fsdist.errors import ScanError
from fsdist.profile.layout import FileLayout
from fsdist.readers.limits import MAX_AXIS_VOXELS
from fsdist.readers.volumes.arrays import choose_array, chunked_planes, named_axes, volume_axes
from fsdist.readers.volumes.geometry import in_um, with_coordinates, with_sizes
from fsdist.readers.volumes.planes import ARRAY_AXES, Planes

_RELATIVES = {
    b"\x0e\x03\x13\x01": "it is HDF4, which fsdist cannot read. Convert it with h4toh5.",
    b"CDF": "it is classic netCDF, which fsdist cannot read. Convert it with nccopy -4.",
}


@contextmanager
def open_planes(file: BinaryIO, layout: FileLayout) -> Iterator[Planes]:
    file.seek(0)
    start = file.read(4)
    if cause := next((cause for mark, cause in _RELATIVES.items() if start.startswith(mark)), None):
        raise ScanError(cause)
    with h5py.File(file, "r") as root:
        datasets = _own_datasets(root)
        if _is_octaves(root):
            datasets = {name.replace("/value", ""): item for name, item in datasets.items()}
        shapes = {name: dataset.shape or () for name, dataset in datasets.items()}
        dataset = datasets[choose_array(shapes, layout)]
        _check_whole(dataset)
        yield _planes(dataset, layout)


def _planes(dataset: h5py.Dataset, layout: FileLayout) -> Planes:
    scales = [dimension[0] if len(dimension) else None for dimension in dataset.dims]
    names = [
        dimension.label or (scale and scale.name.rpartition("/")[2])
        for dimension, scale in zip(dataset.dims, scales, strict=True)
    ]
    order = layout.axes or named_axes(names, dataset.shape) or ARRAY_AXES
    # The first axis of MATLAB and Octave is HDF5's last.
    axes = order[::-1] if "MATLAB_class" in dataset.attrs or _is_octaves(dataset.file) else order
    planes = chunked_planes(dataset, dataset.chunks or (1, *dataset.shape[1:]), axes)
    planes = planes._replace(order=order)
    if len(sizes := dataset.attrs.get("element_size_um", ())) == 3:  # as Fiji and ilastik write
        return with_sizes(planes, axes, (in_um(size, "um") for size in sizes))
    kept = volume_axes(dataset.shape)
    return with_coordinates(planes, axes, [_positions(scales[axis]) for axis in kept])


def _positions(scale: Any) -> tuple[Any, Any]:
    if scale is None or scale.external or scale.is_virtual or scale.size > MAX_AXIS_VOXELS:
        return (), None
    return scale[()], scale.attrs.get("units")


def _is_octaves(root: h5py.File) -> bool:
    """Octave keeps each variable as a group of its `type` and its `value`."""
    own = (name for name in root if isinstance(root.get(name, getlink=True), h5py.HardLink))
    return any("OCTAVE_NEW_FORMAT" in root[name].attrs for name in own)


def _own_datasets(root: h5py.File) -> dict[str, h5py.Dataset]:
    """Visiting follows no links, which could lead to any file on the worker."""
    found: dict[str, h5py.HLObject] = {}
    root.visititems(found.__setitem__)
    return {name: item for name, item in found.items() if isinstance(item, h5py.Dataset)}


def _check_whole(dataset: h5py.Dataset) -> None:
    if dataset.external or dataset.is_virtual:
        raise ScanError(
            f"{dataset.name} keeps its voxels in other files, which fsdist does not follow. "
            "Save it as an ordinary dataset."
        )
    if dataset.chunks:
        along = zip(dataset.shape, dataset.chunks, strict=True)
        unwritten = dataset.id.get_num_chunks() < math.prod(-(-n // step) for n, step in along)
    else:
        unwritten = dataset.id.get_storage_size() < dataset.nbytes
    if unwritten:
        raise ScanError(f"parts of {dataset.name} were never written. Save the volume again.")
    pipeline = dataset.id.get_create_plist()
    for code, _, _, name in map(pipeline.get_filter, range(pipeline.get_nfilters())):
        if not h5py.h5z.filter_avail(code):
            raise ScanError(
                f"it needs the HDF5 filter {name.decode(errors='replace') or code}. "
                "Save it with gzip, LZF or no compression."
            )
