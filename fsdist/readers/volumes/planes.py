"""From the planes of a file, in whatever order it keeps them, to slabs along y."""

import math
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np

from fsdist.errors import ScanError
from fsdist.readers.limits import MIB
from fsdist.readers.volumes.transposing import copy_into

ARRAY_AXES = "yxz"
IMAGE_AXES = "yzx"

BATCH_BYTES = 64 * MIB
_CACHE_BYTES = MIB // 2
_ASCAN_RUN_BYTES = 512  # en-face planes are gathered until each A-scan grows by this much


class Planes(NamedTuple):
    """A volume as its file is best read: plane by plane along the first of `axes`.

    `blocks(count, wanted)` yields the planes of a range in order, `count` at a time where the
    format has a choice.
    """

    shape: tuple[int, ...]
    dtype: np.dtype
    axes: str
    blocks: Callable[[int, range], Iterator[np.ndarray]]
    seeks: bool = True
    """Whether a range of planes costs about its share of the whole."""
    order: str | None = None
    """The profile's key `axes` that reads the file so, where it differs from `axes`."""
    voxel_um: Mapping[str, float] = {}
    """The sizes that the header states, by axis."""
    backwards: str = ""
    """The axes that the header says run backwards."""
    notes: tuple[str, ...] = ()

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


def image_planes(
    count: int, images: Callable[[range], Iterable[tuple[str, np.ndarray]]], axes: str | None
) -> Planes:
    """Make a volume of `count` named images, which must all be like the first."""
    ((first_name, model),) = images(range(1))

    def blocks(_: int, wanted: range) -> Iterator[np.ndarray]:
        if not wanted.start:
            yield model[None]
        for name, image in images(range(max(1, wanted.start), wanted.stop)):
            if image.shape != model.shape or image.dtype != model.dtype:
                raise ScanError(
                    f"{name} is {_described(image)}, but {first_name} is {_described(model)}. "
                    "All B-scans of a volume must be alike."
                )
            yield image[None]

    return Planes((count, *model.shape), model.dtype, axes or IMAGE_AXES, blocks)


def _described(image: np.ndarray) -> str:
    return f"{image.shape[1]}x{image.shape[0]} {image.dtype.name}"


def _turned(array: np.ndarray, axes: str, wanted: str) -> np.ndarray:
    return array.transpose([axes.index(axis) for axis in wanted])


def batches(planes: Planes, count: int, wanted_planes: range, axes: str) -> Iterator[np.ndarray]:
    """Gather `count` planes at a time into arrays with `axes`, in native byte order."""
    dtype = planes.dtype.newbyteorder("=")
    left, filled = len(wanted_planes), 0
    for block in planes.blocks(min(count, _planes_at_once(planes, axes) or count), wanted_planes):
        while len(block) and left:
            wanted = min(count, left)
            part, block = block[: wanted - filled], block[wanted - filled :]
            if not filled:
                batch = _turned(part, planes.axes, axes)
                ready = len(part) == wanted and batch.flags.c_contiguous and batch.dtype == dtype
                if not ready:
                    shape = (wanted, *planes.shape[1:])
                    batch = np.empty([shape[planes.axes.index(axis)] for axis in axes], dtype)
            if not ready:
                copy_into(_turned(batch, axes, planes.axes)[filled : filled + len(part)], part)
            filled += len(part)
            if filled == wanted:
                left, filled = left - wanted, 0
                if left:
                    yield batch
    if left:
        raise ScanError("the file holds fewer images than its header says. Copy it in again.")
    yield batch  # only now, since some formats end with a checksum


def _planes_at_once(planes: Planes, axes: str) -> int | None:
    """Planes that must be turned are best read in blocks that stay in the processor's cache."""
    if planes.axes == axes:
        return None
    least = _ASCAN_RUN_BYTES // planes.dtype.itemsize if planes.axes[0] == axes[-1] else 1
    return max(least, _CACHE_BYTES // (math.prod(planes.shape[1:]) * planes.dtype.itemsize))


def regrouped(planes: Planes, opened: ExitStack) -> Planes:
    """Read all planes once, so that any range of B-scans is at hand.

    A large volume goes to a nameless file in batches with y leading, and a slab is then one read
    from each batch.
    """
    dtype = planes.dtype.newbyteorder("=")
    everything = range(planes.shape[0])
    if planes.nbytes <= 2 * BATCH_BYTES:
        (volume,) = batches(planes, len(everything), everything, ARRAY_AXES)
        return array_planes(volume, ARRAY_AXES)
    axes = "y" + planes.axes.replace("y", "")
    length, across, width = (planes.shape[planes.axes.index(axis)] for axis in axes)
    count = max(1, BATCH_BYTES * len(everything) // planes.nbytes)
    file = opened.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    file.writelines(batch.data for batch in batches(planes, count, everything, axes))
    side_by_side = across if planes.axes == axes else count

    def blocks(rows: int, wanted: range) -> Iterator[np.ndarray]:
        for y in wanted[::rows]:
            block = np.empty((min(rows, wanted.stop - y), across, width), dtype)
            for first in range(0, across, side_by_side):
                part = block[:, first : first + side_by_side]
                file.seek((first * length + y * part.shape[1]) * width * dtype.itemsize)
                for piece in part:
                    file.readinto(piece.data)
            yield block

    return Planes((length, across, width), dtype, axes, blocks)


def array_planes(array: np.ndarray, axes: str) -> Planes:
    def blocks(_: int, wanted: range) -> Iterator[np.ndarray]:
        yield array[wanted.start : wanted.stop]

    return Planes(array.shape, array.dtype, axes, blocks)


def flipped(planes: Planes, axes: Sequence[str]) -> Planes:
    """Reverse some axes. To reverse the leading one, `planes` should seek."""
    if not axes:
        return planes
    steps = tuple(slice(None, None, -1 if axis in axes else 1) for axis in planes.axes)
    length = planes.shape[0]

    def blocks(count: int, wanted: range) -> Iterator[np.ndarray]:
        if planes.axes[0] not in axes:
            yield from (block[steps] for block in planes.blocks(count, wanted))
            return
        # Large groups, since a file's chunks may straddle their ends and be decoded twice.
        size = max(count, BATCH_BYTES * length // planes.nbytes)
        for start in wanted[::size]:
            group = range(length - min(start + size, wanted.stop), length - start)
            yield from (block[steps] for block in reversed(list(planes.blocks(count, group))))

    return planes._replace(blocks=blocks)
