"""HDF5 files, among them MATLAB's from version 7.3."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import h5py

from fsdist.errors import ScanError
from fsdist.profile.layout import FileLayout
from fsdist.readers.formats.arrays import choose_array, chunked_planes, named_axes
from fsdist.readers.planes import ARRAY_AXES, Planes


@contextmanager
def open_planes(file: BinaryIO, layout: FileLayout) -> Iterator[Planes]:
    with h5py.File(file, "r") as root:
        datasets = _own_datasets(root)
        shapes = {name: dataset.shape or () for name, dataset in datasets.items()}
        dataset = datasets[choose_array(shapes, layout)]
        _check_whole(dataset)
        axes = layout.axes or named_axes(dim.label for dim in dataset.dims) or ARRAY_AXES
        if "MATLAB_class" in dataset.attrs:
            axes = axes[::-1]  # MATLAB's first axis is HDF5's last
        yield chunked_planes(dataset, dataset.chunks or (1, *dataset.shape[1:]), axes)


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
