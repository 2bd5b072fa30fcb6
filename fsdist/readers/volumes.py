"""Any input as a volume along (y, x, z), read slab by slab."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from importlib import import_module
from typing import BinaryIO

import numpy as np

from fsdist.errors import ScanError
from fsdist.profile.layout import FileLayout
from fsdist.readers.discovery.listing import Input
from fsdist.readers.discovery.suffixes import split_suffix, volume_formats
from fsdist.readers.files import blaming, open_file
from fsdist.readers.limits import GIB, MAX_AXIS_VOXELS, MAX_BSCAN_PIXELS, MAX_VOLUME_BYTES
from fsdist.readers.planes import ARRAY_AXES, Planes, slabs


class Volume:
    """An open volume. `shape` is along (y, x, z), and `dtype` has native byte order."""

    def __init__(self, planes: Planes, url: str) -> None:
        y, x, z = (int(planes.shape[planes.axes.index(axis)]) for axis in ARRAY_AXES)
        self.shape = (y, x, z)
        self.dtype = planes.dtype.newbyteorder("=")

        def blocks(count: int) -> Iterator[np.ndarray]:
            with blaming(url):
                yield from planes.blocks(count)

        self._planes = planes._replace(blocks=blocks)

    def slabs(self, rows: int) -> Iterator[np.ndarray]:
        """Yield C-contiguous arrays of `rows` B-scans each. They may be kept, but not changed."""
        return slabs(self._planes, rows)


@contextmanager
def open_volume(source: Input, layout: FileLayout) -> Iterator[Volume]:
    """Open one input of a listing. Any fault of its files, now or in a slab, is a ScanError."""
    if source.problem:
        raise ScanError(source.problem)
    with ExitStack() as opened:
        with blaming(source.url):
            volume = Volume(opened.enter_context(_open_planes(source, layout, opened)), source.url)
            _check(volume, layout)
        yield volume


def _open_planes(
    source: Input, layout: FileLayout, opened: ExitStack
) -> AbstractContextManager[Planes]:
    what: str | BinaryIO
    if source.url.endswith("/"):
        name, what = "folder", source.url
    else:
        name = volume_formats(layout)[split_suffix(source.url.rpartition("/")[2])[1]]
        what = opened.enter_context(open_file(source.url, source.size))
    # Each format's library takes time to import, so only the one in hand is loaded.
    return import_module(f"fsdist.readers.formats.{name}").open_planes(what, layout)


def _check(volume: Volume, layout: FileLayout) -> None:
    shape = "x".join(map(str, volume.shape))
    if volume.dtype.kind not in "uif" or volume.dtype.itemsize > 8:
        raise ScanError(
            f"its values are {volume.dtype}. Save the intensities as integers or floats."
        )
    if not all(volume.shape):
        raise ScanError(f"the volume is empty ({shape}).")
    if (
        max(volume.shape) > MAX_AXIS_VOXELS
        or math.prod(volume.shape[1:]) > MAX_BSCAN_PIXELS
        or math.prod(volume.shape) * volume.dtype.itemsize > MAX_VOLUME_BYTES
    ):
        raise ScanError(
            f"{shape} voxels is past the limits of {MAX_AXIS_VOXELS:,} along an axis, "
            f"{MAX_BSCAN_PIXELS:,} in a B-scan and {MAX_VOLUME_BYTES // GIB} GiB in all."
        )
    if layout.shape and volume.shape != layout.shape:
        same_sizes = sorted(volume.shape) == sorted(layout.shape)
        raise ScanError(
            f"the volume is {shape} along (y, x, z), but the scanner profile requires "
            f"{'x'.join(map(str, layout.shape))}."
            + (" Give the file's order as axes in the profile." if same_sizes else "")
        )
