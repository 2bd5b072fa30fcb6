"""Zarr arrays and groups of versions 2 and 3, as other programs write them, and OME-Zarr.

zarr itself refuses numbers under a pickle codec, and other types are refused before any is read.
"""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import zarr
from zarr.abc.store import Store
from zarr.buffer import cpu
from zarr.storage import FsspecStore, LocalStore, MemoryStore

from fsdist.errors import ScanError
from fsdist.locations import filesystem, is_local
from fsdist.profile.layout import FileLayout
from fsdist.readers.limits import MAX_AXIS_VOXELS
from fsdist.readers.storage.archives import Archive
from fsdist.readers.storage.base import Storage
from fsdist.readers.volumes.arrays import choose_array, chunked_planes, named_axes, volume_axes
from fsdist.readers.volumes.geometry import in_um, require_one_stack, with_coordinates, with_sizes
from fsdist.readers.volumes.planes import ARRAY_AXES, Planes

_OME_PLANE = {"y": "z", "x": "x"}  # a plane is a B-scan, with depth running down
_OME_FIRST_AXES = "tczyx"  # before version 0.3, which began to name them


def zarr_planes(storage: Storage, url: str, layout: FileLayout) -> Planes:
    root = zarr.open(_store(storage, url), mode="r")
    if isinstance(root, zarr.Group):
        nodes = {"": root, **dict(root.members(max_depth=None))}
        levels = _ome_levels(nodes)
        name = choose_array(_candidates(nodes, levels, layout), layout)
        array, level = nodes[name], levels.get(name)
    else:
        nodes, name, array, level = {}, "", root, _level_in_parent(storage, url)
    assert isinstance(array, zarr.Array)
    if level:
        planes = _ome_planes(array, *level, layout)
    else:
        planes = _plain_planes(array, nodes, name.rpartition("/")[0], layout)
    return planes._replace(notes=_absent_chunks(array))


def _store(storage: Storage, url: str) -> Store:
    if isinstance(storage, Archive):
        return MemoryStore(_Members(storage, url), read_only=True)  # type: ignore[arg-type]
    fs, path = filesystem(url)
    if is_local(fs):
        return LocalStore(path, read_only=True)
    return FsspecStore.from_mapper(fs.get_mapper(path), read_only=True)


class _Members(Mapping[str, Any]):
    """The files below a folder of an archive, each read when zarr asks for it."""

    def __init__(self, archive: Archive, url: str) -> None:
        self._archive, self._url, self._paths = archive, url, archive.paths(url)

    def __getitem__(self, path: str) -> Any:
        if (file := self._archive.file(self._url + path)) is None:
            raise KeyError(path)
        return cpu.Buffer.from_bytes(self._archive.read(self._url + path, file.size))

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)


def _ome_levels(nodes: Mapping[str, Any]) -> dict[str, tuple[dict, int]]:
    """Map each array of an OME image to its entry in `multiscales` and its place there."""
    return {
        f"{name}/{level['path']}".lstrip("/"): (image, place)
        for name, node in nodes.items()
        for image in node.attrs.get("ome", node.attrs).get("multiscales", ())
        for place, level in enumerate(image["datasets"])
    }


def _level_in_parent(storage: Storage, url: str) -> tuple[dict, int] | None:
    """One level of an OME image may be given as the source."""
    parent, _, name = url[:-1].rpartition("/")
    with suppress(OSError, ValueError, KeyError):
        if any(storage.file(f"{parent}/{marker}") for marker in ("zarr.json", ".zgroup")):
            return _ome_levels({"": zarr.open(_store(storage, parent + "/"), mode="r")}).get(name)
    return None


def _candidates(
    nodes: Mapping[str, Any], levels: Mapping[str, tuple[dict, int]], layout: FileLayout
) -> dict[str, tuple[int, ...]]:
    """Coarser levels and labels are no volumes of their own, unless the profile names one."""
    shapes = {name: node.shape for name, node in nodes.items() if isinstance(node, zarr.Array)}
    if layout.dataset or not levels:
        return shapes
    finest = [name for name, (_, place) in levels.items() if not place and name in shapes]
    images = [name for name in finest if "labels" not in name.split("/")]
    for name in images:
        require_one_stack([axis["name"] for axis in _ome_axes(levels[name][0])], shapes[name])
    return {name: shapes[name] for name in images}


def _ome_axes(image: dict) -> list[dict]:
    stated = image.get("coordinateSystems", [image])[0].get("axes", _OME_FIRST_AXES)
    return [{"name": axis} if isinstance(axis, str) else axis for axis in stated]


def _ome_planes(array: zarr.Array, image: dict, place: int, layout: FileLayout) -> Planes:
    stated = _ome_axes(image)
    require_one_stack([axis["name"] for axis in stated], array.shape)
    kept = volume_axes(array.shape)
    axes = layout.axes or "".join(_OME_PLANE.get(stated[a]["name"].lower(), "y") for a in kept)
    if sorted(axes) != sorted(ARRAY_AXES):
        raise ScanError("its axes are not a stack of planes along y and x. Give the profile axes.")
    scales = [
        transformation["scale"]
        for part in (image, image["datasets"][place])
        for transformation in part.get("coordinateTransformations", ())
        if "scale" in transformation
    ]
    sizes = (in_um(math.prod(scale[a] for scale in scales), stated[a].get("unit")) for a in kept)
    return with_sizes(chunked_planes(array, array.chunks, axes), axes, sizes)


def _plain_planes(
    array: zarr.Array, nodes: Mapping[str, Any], folder: str, layout: FileLayout
) -> Planes:
    names: Any = getattr(array.metadata, "dimension_names", None)
    names = names or array.attrs.get("_ARRAY_DIMENSIONS") or [None] * array.ndim
    axes = layout.axes or named_axes(names, array.shape) or ARRAY_AXES
    scales = [nodes.get(f"{folder}/{names[axis]}".lstrip("/")) for axis in volume_axes(array.shape)]
    planes = chunked_planes(array, array.chunks, axes)
    return with_coordinates(planes, axes, list(map(_positions, scales)))


def _positions(scale: Any) -> tuple[Any, Any]:
    is_numbers = isinstance(scale, zarr.Array) and scale.dtype.kind in "uif"
    if not is_numbers or scale.size > MAX_AXIS_VOXELS:
        return (), None
    return scale[...], scale.attrs.get("units")


def _absent_chunks(array: zarr.Array) -> tuple[str, ...]:
    """zarr leaves out chunks that hold only the fill value, so an absent one may be either."""
    absent = array.nchunks - array.nchunks_initialized
    if absent <= 0:
        return ()
    return (
        f"{absent} of its {array.nchunks} chunks are absent, and were read as {array.fill_value}. "
        "If they were lost, copy it in again.",
    )
