"""A folder that is one volume: numbered B-scan images, or a zarr array."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from fsdist.errors import ScanError
from fsdist.locations import filesystem
from fsdist.profile.layout import FileLayout
from fsdist.readers.discovery.numbering import bscan_series, numbered_images
from fsdist.readers.discovery.suffixes import ZARR_MARKERS
from fsdist.readers.discovery.tiff_kinds import TiffKinds
from fsdist.readers.discovery.walking import File, files_in
from fsdist.readers.files import blaming, fetch_images
from fsdist.readers.images import decode_image
from fsdist.readers.limits import MAX_BSCAN_PIXELS
from fsdist.readers.planes import IMAGE_AXES, Planes, alike


@contextmanager
def open_planes(url: str, layout: FileLayout) -> Iterator[Planes]:
    files = files_in(*filesystem(url))
    if any(file.name in ZARR_MARKERS for file in files):
        from fsdist.readers.formats import zarr

        with zarr.open_planes(url, layout) as planes:
            yield planes
        return
    groups = numbered_images(files, layout)
    if len(groups) > 1:
        groups = TiffKinds().without_stacks(url, groups)
    if not groups:
        raise ScanError("the folder's B-scans are gone. Ingest again.")
    bscans, problem = bscan_series(groups)
    if problem:
        raise ScanError(problem)

    def images(bscans: list[File]) -> Iterator[tuple[str, np.ndarray]]:
        contents = fetch_images((url + file.name, file.size) for file in bscans)
        for file, content in zip(bscans, contents, strict=True):
            with blaming(url + file.name):
                pixels = decode_image(content(), layout.colour, MAX_BSCAN_PIXELS).pixels
            yield file.name, pixels

    (first,) = images(bscans[:1])
    yield Planes(
        (len(bscans), *first[1].shape),
        first[1].dtype,
        layout.axes or IMAGE_AXES,
        lambda _: alike(first, images(bscans[1:])),
    )
