"""From the planes of a file, in whatever order it keeps them, to slabs along y."""

import math
import tempfile
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from fsdist.errors import ScanError
from fsdist.readers.limits import MIB
from fsdist.readers.transposing import copy_into

ARRAY_AXES = "yxz"
IMAGE_AXES = "yzx"

BATCH_BYTES = 64 * MIB
_CACHE_BYTES = MIB // 2
_ASCAN_RUN_BYTES = 512  # en-face planes are gathered until each A-scan grows by this much


class Planes(NamedTuple):
    """A volume as its file is best read: plane by plane along the first of `axes`.

    `blocks(count)` yields all planes in order, `count` at a time where the format has a choice.
    """

    shape: tuple[int, ...]
    dtype: np.dtype
    axes: str
    blocks: Callable[[int], Iterator[np.ndarray]]


def slabs(planes: Planes, rows: int) -> Iterator[np.ndarray]:
    """Yield C-contiguous arrays along (y, x, z), each of `rows` B-scans but the last."""
    if planes.axes[0] == "y":
        yield from _batches(planes, rows, ARRAY_AXES)
    elif math.prod(planes.shape) * planes.dtype.itemsize <= 2 * BATCH_BYTES:
        (volume,) = _batches(planes, planes.shape[0], ARRAY_AXES)
        yield from (volume[start : start + rows] for start in range(0, len(volume), rows))
    else:
        yield from _through_scratch_file(planes, rows)


def alike(
    first: tuple[str, np.ndarray], others: Iterator[tuple[str, np.ndarray]]
) -> Iterator[np.ndarray]:
    """Yield named images as blocks of one plane, as long as they match the first."""
    first_name, model = first
    yield model[None]
    for name, image in others:
        if image.shape != model.shape or image.dtype != model.dtype:
            raise ScanError(
                f"{name} is {_described(image)}, but {first_name} is {_described(model)}. "
                "All B-scans of a volume must be alike."
            )
        yield image[None]


def _described(image: np.ndarray) -> str:
    return f"{image.shape[1]}x{image.shape[0]} {image.dtype.name}"


def _turned(array: np.ndarray, axes: str, wanted: str) -> np.ndarray:
    return array.transpose([axes.index(axis) for axis in wanted])


def _batches(planes: Planes, count: int, axes: str) -> Iterator[np.ndarray]:
    """Gather `count` planes at a time into arrays with `axes`, in native byte order."""
    dtype = planes.dtype.newbyteorder("=")
    left, filled = planes.shape[0], 0
    for block in planes.blocks(min(count, _planes_at_once(planes, axes) or count)):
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


def _through_scratch_file(planes: Planes, rows: int) -> Iterator[np.ndarray]:
    """Regroup a large volume in which every plane holds a part of every B-scan.

    Each batch of planes goes to a nameless file with y leading, so a slab is one read from each.
    """
    dtype = planes.dtype.newbyteorder("=")
    axes = "y" + planes.axes.replace("y", "")
    length, across, width = (planes.shape[planes.axes.index(axis)] for axis in axes)
    count = max(1, BATCH_BYTES // (length * width * dtype.itemsize))
    with tempfile.TemporaryFile() as scratch:
        scratch.writelines(batch.data for batch in _batches(planes, count, axes))

        def blocks(rows: int) -> Iterator[np.ndarray]:
            for y in range(0, length, rows):
                block = np.empty((min(rows, length - y), across, width), dtype)
                for first in range(0, across, count):
                    part = block[:, first : first + count]
                    scratch.seek((first * length + y * part.shape[1]) * width * dtype.itemsize)
                    for piece in part:
                        scratch.readinto(piece.data)
                yield block

        yield from _batches(Planes((length, across, width), dtype, axes, blocks), rows, ARRAY_AXES)
