"""Zarr arrays and groups of versions 2 and 3, as other programs write them.

zarr itself refuses numbers under a pickle codec, and other types are refused before any is read.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import zarr
from zarr.storage import FsspecStore, LocalStore

from fsdist.locations import filesystem, is_local
from fsdist.profile.layout import FileLayout
from fsdist.readers.formats.arrays import choose_array, chunked_planes, named_axes
from fsdist.readers.planes import ARRAY_AXES, Planes


@contextmanager
def open_planes(url: str, layout: FileLayout) -> Iterator[Planes]:
    fs, path = filesystem(url)
    store = (
        LocalStore(path, read_only=True)
        if is_local(fs)
        else FsspecStore.from_mapper(fs.get_mapper(path), read_only=True)
    )
    array = zarr.open(store, mode="r")
    if isinstance(array, zarr.Group):
        members = array.members(max_depth=None)
        arrays = {name: member for name, member in members if isinstance(member, zarr.Array)}
        array = arrays[choose_array({name: one.shape for name, one in arrays.items()}, layout)]
    names = getattr(array.metadata, "dimension_names", None) or array.attrs.get("_ARRAY_DIMENSIONS")
    yield chunked_planes(array, array.chunks, layout.axes or named_axes(names) or ARRAY_AXES)
