"""NumPy's .npz archives."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from fsdist.profile.layout import FileLayout
from fsdist.readers.formats import npy
from fsdist.readers.formats.arrays import choose_array
from fsdist.readers.planes import Planes


@contextmanager
def open_planes(file: BinaryIO, layout: FileLayout) -> Iterator[Planes]:
    with zipfile.ZipFile(file) as archive:
        shapes = {
            name.removesuffix(".npy"): npy.read_header(archive.open(name))[0]
            for name in archive.namelist()
            if name.endswith(".npy")
        }
        with (
            archive.open(choose_array(shapes, layout) + ".npy") as member,
            npy.open_planes(member, layout) as planes,
        ):
            yield planes
