"""NRRD files. Axes are in the order of the header's sizes, as pynrrd shows them."""

import bz2
import gzip
import io
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np

from fsdist.errors import ScanError
from fsdist.profile.layout import FileLayout
from fsdist.readers.files import extra
from fsdist.readers.volumes.arrays import named_axes, volume_axes
from fsdist.readers.volumes.geometry import in_um, with_sizes
from fsdist.readers.volumes.planes import ARRAY_AXES, Planes
from fsdist.readers.volumes.runs import contiguous_planes, packed_planes

_PACKINGS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("gzip", "gz"), gzip.open),
    **dict.fromkeys(("bzip2", "bz2"), bz2.open),
}
_SPATIAL_KINDS = {"domain", "space", "time", "???", "none"}
_MAX_CHANNELS = 4


@contextmanager
def open_planes(file: BinaryIO, layout: FileLayout) -> Iterator[Planes]:
    """pynrrd can only load an array whole, so it reads the header, and we read the voxels."""
    nrrd = extra("nrrd", "nrrd")
    header = nrrd.read_header(file)
    start, encoding = file.tell(), header["encoding"]
    if header.keys() & {"data file", "datafile"}:
        raise ScanError("it keeps its voxels in another file. Save it as one .nrrd file.")
    skips = (header.get(key) for key in ("line skip", "lineskip", "byte skip", "byteskip"))
    if any(skips) or encoding not in ("raw", *_PACKINGS):
        raise NotImplementedError("NRRD as text, or with bytes to skip")
    sizes = tuple(header["sizes"].tolist())
    kept = volume_axes(sizes)
    for kind, size in zip(header.get("kinds", ()), sizes, strict=False):
        if kind not in _SPATIAL_KINDS and 1 < size <= _MAX_CHANNELS:
            raise ScanError(f"one of its axes is of the kind {kind}, so it holds no volume.")
    order = layout.axes or named_axes(header.get("labels"), sizes) or ARRAY_AXES
    run = (tuple(sizes[axis] for axis in reversed(kept)), _dtype(nrrd, header), order[::-1])

    def stream() -> Any:
        file.seek(start)
        return _PACKINGS[encoding](file)

    is_raw = encoding == "raw"
    planes = contiguous_planes(file, start, *run) if is_raw else packed_planes(stream, 0, *run)
    yield with_sizes(planes, order, (_size_um(header, axis) for axis in kept))._replace(order=order)


def _dtype(nrrd: Any, header: dict[str, Any]) -> np.dtype:
    """Have pynrrd read one voxel, since it knows the many spellings of each type."""
    one = {"dimension": 1, "sizes": np.array([1]), "encoding": "raw"}
    return nrrd.read_data(header | one, io.BytesIO(bytes(8))).dtype


def _size_um(header: dict[str, Any], axis: int) -> float | None:
    """Without a unit, sizes are in mm, as ITK and Slicer write them."""
    if "space directions" in header:
        direction = header["space directions"][axis]
        unit = header.get("space units", [""])[0]
        return None if direction is None else in_um(math.hypot(*direction), unit or "mm")
    if "spacings" in header:
        unit = header["units"][axis] if "units" in header else ""
        return in_um(header["spacings"][axis], unit or "mm")
    return None
