"""NumPy's .npz archives."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO

from fsdist.profile.layout import FileLayout
from fsdist.readers.volumes.arrays import choose_array
from fsdist.readers.volumes.formats import npy
from fsdist.readers.volumes.planes import Planes
from fsdist.readers.volumes.runs import packed_planes


@contextmanager
def open_planes(file: BinaryIO, layout: FileLayout) -> Iterator[Planes]:
    with zipfile.ZipFile(file) as archive:
        shapes = {
            name.removesuffix(".npy"): npy.read_header(archive.open(name))[0]
            for name in archive.namelist()
            if name.endswith(".npy")
        }
        member = partial(archive.open, choose_array(shapes, layout) + ".npy")
        yield npy.described_by_header(member(), layout, partial(packed_planes, member))
