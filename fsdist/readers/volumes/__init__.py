"""Any input as a volume along (y, x, z), read slab by slab."""

import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from importlib import import_module
from itertools import islice

import numpy as np

from fsdist.errors import ScanError
from fsdist.profile.layout import FileLayout
from fsdist.readers.discovery.inputs import Input
from fsdist.readers.discovery.suffixes import split_suffix, volume_formats
from fsdist.readers.files import blaming, require_content
from fsdist.readers.images.grey import inverted
from fsdist.readers.limits import GIB, MAX_AXIS_VOXELS, MAX_BSCAN_PIXELS, MAX_VOLUME_BYTES
from fsdist.readers.storage import storage_of
from fsdist.readers.storage.base import Storage
from fsdist.readers.volumes.planes import ARRAY_AXES, Planes, batches, flipped, regrouped

_HEADERS_TRIED = 3  # in case the first files are damaged


class Volume:
    """An open volume, for one thread.

    `shape` is along (y, x, z), and `dtype` has native byte order. `voxel_um` is the size along
    (y, x, z) if the header states all three. `seeks` tells whether a range of B-scans costs about
    its share of the whole. `notes` are for the user.
    """

    def __init__(self, planes: Planes, url: str, layout: FileLayout, opened: ExitStack) -> None:
        y, x, z = (int(planes.shape[planes.axes.index(axis)]) for axis in ARRAY_AXES)
        self.shape = (y, x, z)
        self.dtype = planes.dtype.newbyteorder("=")
        sizes = planes.voxel_um
        self.voxel_um = (sizes["y"], sizes["x"], sizes["z"]) if len(sizes) == 3 else None
        self.seeks = planes.seeks and planes.axes[0] == "y"
        self.notes = planes.notes

        def blocks(count: int, wanted: range) -> Iterator[np.ndarray]:
            with blaming(url):
                yield from planes.blocks(count, wanted)

        self.planes = planes._replace(blocks=blocks)
        self._layout, self._opened = layout, opened

    def slabs(self, rows: int, start: int = 0, stop: int | None = None) -> Iterator[np.ndarray]:
        """Yield the B-scans from `start` to `stop` in C-contiguous arrays of `rows` each.

        They may be kept, but not changed.
        """
        if wanted := range(self.shape[0])[start:stop]:
            for slab in batches(self._along_y, rows, wanted, ARRAY_AXES):
                yield with_grey_reversed(slab, self._layout.invert) if self._layout.invert else slab

    @cached_property
    def _along_y(self) -> Planes:
        planes = self.planes
        flips = sorted(set(planes.backwards) ^ set(self._layout.flip))
        if planes.axes[0] != "y" or ("y" in flips and not planes.seeks):
            planes = regrouped(planes, self._opened)
        return flipped(planes, flips)


@contextmanager
def open_volume(
    source: Input, layout: FileLayout, storage: Storage | None = None
) -> Iterator[Volume]:
    """Open one input of a listing. Any fault of its files, now or in a slab, is a ScanError."""
    if source.problem:
        raise ScanError(source.problem)
    with ExitStack() as opened:
        with blaming(source.url):
            storage = storage or storage_of(source.url, source.archive)
            volume = Volume(_planes(source, layout, storage, opened), source.url, layout, opened)
            _check(volume, layout)
        yield volume


def first_voxel_um(
    inputs: Iterable[Input], layout: FileLayout
) -> tuple[float, float, float] | None:
    """Return the voxel size that the first few inputs' headers state, if one does."""
    for one in islice((one for one in inputs if not one.problem), _HEADERS_TRIED):
        with suppress(ScanError), open_volume(one, layout) as volume:
            if volume.voxel_um:
                return volume.voxel_um
    return None


def format_of(source: Input, layout: FileLayout) -> str:
    """Name the module that reads an input. Only DICOM files are listed without a suffix."""
    if source.url.endswith("/"):
        return "folder"
    return volume_formats(layout).get(split_suffix(source.url.rpartition("/")[2])[1], "dicom")


def _planes(source: Input, layout: FileLayout, storage: Storage, opened: ExitStack) -> Planes:
    # Each format's library takes time to import, so only the one in hand is loaded.
    reader = import_module(f"{__name__}.formats.{format_of(source, layout)}")
    if source.url.endswith("/"):
        return opened.enter_context(reader.open_planes(storage, source.url, layout))
    file = opened.enter_context(storage.open(source.url, source.size))
    require_content(file.read(64))
    file.seek(0)
    planes = opened.enter_context(reader.open_planes(file, layout))
    return planes._replace(seeks=planes.seeks and storage.seeks)


def with_grey_reversed(slab: np.ndarray, within: bool | tuple[float, float]) -> np.ndarray:
    """Apply a profile's `invert`."""
    if not isinstance(within, tuple):
        return inverted(slab)
    return (sum(within) - slab.clip(*np.array(within, float))).astype(slab.dtype)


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
