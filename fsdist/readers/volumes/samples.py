"""A first look at a source: a few of its scans, and a little of each."""

import io
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

import numpy as np

from fsdist.errors import FsdistError, ScanError
from fsdist.locations import Location
from fsdist.profile.layout import FileLayout
from fsdist.readers.discovery.inputs import Input
from fsdist.readers.discovery.listing import Source, find_prints, find_volumes, is_zarr, open_source
from fsdist.readers.discovery.suffixes import IMAGES, split_suffix
from fsdist.readers.files import blaming, image_bytes
from fsdist.readers.images.decoding import decode_image
from fsdist.readers.limits import MAX_BSCAN_PIXELS, MAX_IMAGE_FILE_BYTES
from fsdist.readers.volumes import Volume, format_of, open_volume
from fsdist.readers.volumes.planes import ARRAY_AXES, IMAGE_AXES, Planes, array_planes

_FILES_LISTED = 5_000  # five requests on S3
_INPUTS_TRIED = 8
_SPREAD_PLANES = 16
_SPREAD_SIDE = 400  # of each plane, so many rows and columns are kept


class Candidate(NamedTuple):
    """An input to look at. With `is_bscan`, it is read as a volume of one B-scan."""

    source: Source
    input: Input
    is_bscan: bool = False

    def kind(self, layout: FileLayout) -> str:
        suffix = split_suffix(self.input.url.rpartition("/")[2])[1]
        if self.is_bscan:
            return f"one B-scan ({suffix or 'DICOM'})"
        if self.input.url.endswith("/"):
            is_array = is_zarr(self.source.storage.files_in(self.input.url))
            return "zarr" if is_array else "folder of B-scans"
        return format_of(self.input, layout)

    @contextmanager
    def open(self, layout: FileLayout) -> Iterator[Volume]:
        if not self.is_bscan:
            with open_volume(self.input, layout, self.source.storage) as volume:
                yield volume
            return
        with blaming(self.input.url):
            planes = _one_bscan(self, layout)
        with ExitStack() as opened:
            yield Volume(planes, self.input.url, layout, opened)


def candidates(location: Location, layout: FileLayout) -> tuple[list[Candidate], list[Candidate]]:
    """Return a few inputs as volumes, and a few as single B-scans, in case those all fail."""
    source = open_source(location, _FILES_LISTED)
    images: list[Input] = []
    with suppress(FsdistError):
        images = _a_few(find_prints(source, _FILES_LISTED).inputs)
    try:
        volumes = _a_few(find_volumes(source, layout, _FILES_LISTED).inputs)
    except FsdistError:
        if not images:
            raise
        volumes = []
    # A folder that was listed in part seems to lack B-scans. Opening it lists it whole.
    whole = [one._replace(problem=None) if one.url.endswith("/") else one for one in volumes]
    files = [one for one in volumes if not one.url.endswith("/") and not one.problem]
    return (
        [Candidate(source, one) for one in whole],
        [Candidate(source, one, is_bscan=True) for one in images or files],
    )


def _a_few(inputs: Sequence[Input]) -> list[Input]:
    return list(inputs[:: 1 + len(inputs) // _INPUTS_TRIED])


def _one_bscan(candidate: Candidate, layout: FileLayout) -> Planes:
    one = candidate.input
    is_image = split_suffix(one.url.rpartition("/")[2])[1] in IMAGES
    name = "image" if is_image else format_of(one, layout)
    if name not in ("image", "npy", "dicom") or one.size > MAX_IMAGE_FILE_BYTES:
        raise ScanError("it is no single B-scan.")
    content = image_bytes(candidate.source.storage, one.url, one.size)
    file = io.BytesIO(content)
    if name == "image":
        pixels = decode_image(content, layout.colour, MAX_BSCAN_PIXELS).levels
    elif name == "npy":
        pixels = np.load(file, allow_pickle=False)
    else:
        from fsdist.readers.images.dicom import Frames

        pixels = next(Frames(file).read(file, [0], layout.colour))
    if pixels.ndim != 2 or pixels.dtype.kind not in "uif":
        raise ScanError("it is no single B-scan.")
    axes = layout.axes or (ARRAY_AXES if name == "npy" else IMAGE_AXES)
    return array_planes(pixels[None], "y" + axes.replace("y", ""))._replace(order=axes)


def spread_sample(volume: Volume) -> np.ndarray:
    """Return voxels from all over a volume, along (y, x, z), for the price of a few planes."""
    planes = volume.planes
    length = planes.shape[0]
    places = np.unique(((np.arange(_SPREAD_PLANES) + 0.5) * length / _SPREAD_PLANES).astype(int))
    kept = tuple(slice(None, None, 1 + size // _SPREAD_SIDE) for size in planes.shape[1:])
    if planes.seeks:
        chosen = [next(planes.blocks(1, range(n, n + 1)))[0][kept].copy() for n in places]
    else:
        each = (plane for block in planes.blocks(1, range(places[-1] + 1)) for plane in block)
        chosen = [plane[kept].copy() for n, plane in enumerate(each) if n in places]
    return np.stack(chosen).transpose([planes.axes.index(axis) for axis in ARRAY_AXES])
