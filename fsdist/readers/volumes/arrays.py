"""What the formats that hold named or chunked arrays share."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from fsdist.errors import ScanError
from fsdist.profile.layout import FileLayout
from fsdist.readers.limits import check_piece
from fsdist.readers.volumes.planes import BATCH_BYTES, Planes

_NAMES_SHOWN = 8
_AXIS_NAMES = {"depth": "z", "bscan": "y", "slow": "y", "ascan": "x", "fast": "x"}


def volume_axes(shape: tuple[int, ...]) -> list[int]:
    """Return the three axes of a volume, passing over a lone channel or time point."""
    axes = [axis for axis, size in enumerate(shape) if size != 1 or len(shape) == 3]
    if len(axes) != 3:
        raise ScanError(f"the array has shape {tuple(shape)}, but a volume has three axes.")
    return axes


def choose_array(shapes: Mapping[str, tuple[int, ...]], layout: FileLayout) -> str:
    """Return the name of the array that the profile asks for, or else of the only volume."""
    if layout.dataset:
        for name in (layout.dataset.strip("/"), layout.dataset.replace(".", "/")):
            if name in shapes:
                return name
        raise ScanError(f"it has no array named {layout.dataset}. It holds {_listed(shapes)}.")
    volumes = {name: shape for name, shape in shapes.items() if sum(n != 1 for n in shape) == 3}
    if not volumes:
        raise ScanError(f"it has no array with three axes. It holds {_listed(shapes)}.")
    if len(volumes) > 1:
        raise ScanError(
            f"it holds several volumes: {_listed(volumes)}. Choose one in the scanner profile, "
            f'as in dataset = "{next(iter(volumes))}".'
        )
    return next(iter(volumes))


def _listed(shapes: Mapping[str, tuple[int, ...]]) -> str:
    names = [f"{name} {tuple(shape)}" for name, shape in list(shapes.items())[:_NAMES_SHOWN]]
    return ", ".join(names + ["..."] * (len(shapes) > _NAMES_SHOWN)) or "no arrays"


def named_axes(names: Iterable[Any] | None, shape: tuple[int, ...]) -> str | None:
    """Return the order of axes that a file states itself. Two of y, x and z tell the third."""
    words = [str(name).lower().replace("-", "").replace("_", "") for name in names or ()]
    if len(words) != len(shape):
        return None
    letters = [_AXIS_NAMES.get(words[axis], words[axis]) for axis in volume_axes(shape)]
    if channels := {"c", "channel", "channels", "band"}.intersection(letters):
        raise ScanError(f"its axis {channels.pop()} counts channels, so it holds no volume.")
    missing = set("yxz").difference(letters)
    if len(missing) > 1 or (missing and "z" in missing and letters[1:] == ["y", "x"]):
        return None  # (frame, y, x) is how any stack of images is named
    return "".join(letter if letter in set("yxz") else min(missing) for letter in letters)


def chunked_planes(array: Any, chunks: Sequence[int], axes: str) -> Planes:
    """Read an HDF5 or zarr array in bands of whole chunks, so that each is decoded once."""
    kept = volume_axes(array.shape)
    size = math.prod(array.shape) * array.dtype.itemsize
    band_bytes = [size * min(1, chunks[axis] / max(1, array.shape[axis])) for axis in kept]
    lead = axes.index("y")
    if band_bytes[lead] > 2 * BATCH_BYTES or chunks[kept[lead]] >= array.shape[kept[lead]]:
        lead = band_bytes.index(min(band_bytes))
    check_piece(int(band_bytes[lead]), "one band of its chunks")
    along, order = kept[lead], [lead, *(axis for axis in range(3) if axis != lead)]

    def blocks(count: int, wanted: range) -> Iterator[np.ndarray]:
        step = max(1, count // chunks[along]) * chunks[along]
        index: list[Any] = [slice(None) if axis in kept else 0 for axis in range(array.ndim)]
        for start in range(wanted.start - wanted.start % chunks[along], wanted.stop, step):
            index[along] = slice(max(start, wanted.start), min(start + step, wanted.stop))
            yield array[tuple(index)].transpose(order)

    shape = tuple(array.shape[kept[axis]] for axis in order)
    seeks = band_bytes[lead] <= BATCH_BYTES and chunks[along] < array.shape[along]
    return Planes(shape, array.dtype, "".join(axes[axis] for axis in order), blocks, seeks, axes)
