"""A folder that is one volume: numbered B-scan images, a DICOM series, or a zarr array."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from fsdist.errors import ScanError
from fsdist.profile.layout import FileLayout
from fsdist.readers.discovery.listing import is_zarr
from fsdist.readers.discovery.series import Series, Sorter
from fsdist.readers.files import blaming, fetch_images
from fsdist.readers.images.decoding import decode_image
from fsdist.readers.limits import MAX_BSCAN_PIXELS
from fsdist.readers.storage.base import Storage
from fsdist.readers.volumes.planes import Planes, image_planes


@contextmanager
def open_planes(storage: Storage, url: str, layout: FileLayout) -> Iterator[Planes]:
    files = storage.files_in(url)
    if is_zarr(files):
        from fsdist.readers.volumes.formats.zarr import zarr_planes

        yield zarr_planes(storage, url, layout)
        return
    _, series = Sorter(storage, layout).sort(url, files)
    if series is None:
        raise ScanError("the folder's B-scans are gone. Ingest again.")
    if series.problem:
        raise ScanError(series.problem)
    if series.is_dicom:
        from fsdist.readers.volumes.formats.dicom import series_planes

        yield series_planes(storage, url, series.files, layout)
    else:
        yield _bscan_planes(storage, url, series, layout)


def _bscan_planes(storage: Storage, url: str, series: Series, layout: FileLayout) -> Planes:
    def images(wanted: range) -> Iterator[tuple[str, np.ndarray]]:
        files = series.files[wanted.start : wanted.stop]
        contents = fetch_images(storage, ((url + file.name, file.size) for file in files))
        for file, content in zip(files, contents, strict=True):
            with blaming(url + file.name):
                pixels = decode_image(content(), layout.colour, MAX_BSCAN_PIXELS).levels
            yield file.name, pixels

    planes = image_planes(len(series.files), images, layout.axes)
    if series.step == 1:
        return planes
    note = f"its B-scans count in steps of {series.step:g}, and were taken for neighbours."
    return planes._replace(notes=(note,))
