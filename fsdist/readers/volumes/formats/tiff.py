"""TIFF stacks, among them those of ImageJ and OME."""

import json
import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np
from tifffile import TiffFile, xml2dict

from fsdist.errors import ScanError
from fsdist.profile.layout import FileLayout
from fsdist.readers.images.tiff import as_grey, decode_page, full_pages, holds_plain_levels
from fsdist.readers.limits import MAX_BSCAN_PIXELS
from fsdist.readers.volumes.arrays import choose_array
from fsdist.readers.volumes.geometry import in_um, require_one_stack, with_sizes
from fsdist.readers.volumes.planes import IMAGE_AXES, Planes, image_planes
from fsdist.readers.volumes.runs import contiguous_planes

_GUESSED_KINDS = ("generic", "uniform")  # tifffile's, where a file gives no account of its pages


@contextmanager
def open_planes(file: BinaryIO, layout: FileLayout) -> Iterator[Planes]:
    with TiffFile(file, name="stack") as tiff:
        if chosen := _described_stack(tiff, layout):
            planes = _series_planes(tiff, tiff.series[chosen - 1], layout)
            yield with_sizes(planes, planes.axes, _sizes_um(tiff, chosen - 1))
        else:
            yield _page_planes(_whole_chain(tiff, layout), layout.axes, layout)


def is_stack(file: BinaryIO) -> bool:
    with TiffFile(file, name="stack") as tiff:
        return _promised_planes(tiff) > 1 or len(full_pages(tiff)) > 1


def _described_stack(tiff: Any, layout: FileLayout) -> int | None:
    """Return the number, from 1, of the stack to read among those that the file describes."""
    stacks = {
        str(number): series
        for number, series in enumerate(tiff.series, 1)
        if series.kind not in _GUESSED_KINDS and series.size > series.keyframe.size
    }
    if not stacks:
        return None
    shapes = {name: (_length(one), *_image_shape(one.keyframe)) for name, one in stacks.items()}
    if len(stacks) > 1:
        return int(choose_array(shapes, layout))
    ((name, shape),) = shapes.items()
    for other in tiff.series:
        if other is not stacks[name] and _image_shape(other.keyframe) == shape[1:]:
            raise ScanError("it holds a stack, and further images of its size. Save it alone.")
    return int(name)


def _length(series: Any) -> int:
    return series.size // series.keyframe.size


def _image_shape(page: Any) -> tuple[int, int]:
    return page.imagelength, page.imagewidth


def _series_planes(tiff: Any, series: Any, layout: FileLayout) -> Planes:
    page, count, names = series.keyframe, _length(series), series.axes
    # Only a writer who calls the depth Z puts it anywhere but first.
    by_name = series.kind == "shaped" and sorted(names) == list("XYZ") and names[0] != "Z"
    axes = layout.axes or (names.lower() if by_name else IMAGE_AXES)
    if series.kind == "shaped" and not by_name:
        outer = [size for size in series.shape if size > 1][: -sum(n > 1 for n in page.shape)]
        require_one_stack(names[: len(outer)] if len(names) == 3 else "Q" * len(outer), outer)
    elif not by_name:
        require_one_stack(names, series.shape)
    is_own = page.parent is tiff and not series.is_multifile
    if not is_own or series.dataoffset is None or not page.is_final:
        pages = [one.aspage() for one in series if one is not None and one.parent is tiff]
        if len(pages) < count:
            raise ScanError(
                f"it holds {len(pages)} of its {count} planes. Copy it in again, or if the others "
                "lie in files of their own, save the volume as one file."
            )
        return _page_planes(pages, axes, layout)
    dtype = np.dtype(tiff.byteorder + page.dtype.char)
    run = contiguous_planes(tiff.filehandle, series.dataoffset, (count, *page.shape), dtype, axes)
    if holds_plain_levels(page, layout.colour) and page.tags.valueof("Orientation", 1) == 1:
        return run

    def images(wanted: range) -> Iterator[tuple[str, np.ndarray]]:
        for index, (pixels,) in zip(wanted, run.blocks(1, wanted), strict=True):
            yield f"page {index + 1}", as_grey(pixels, page, layout.colour).levels

    return image_planes(count, images, axes)


def _page_planes(pages: list[Any], axes: str | None, layout: FileLayout) -> Planes:
    def images(wanted: range) -> Iterator[tuple[str, np.ndarray]]:
        for index in wanted:
            image = decode_page(pages[index], layout.colour, MAX_BSCAN_PIXELS)
            yield f"page {index + 1}", image.levels

    return image_planes(len(pages), images, axes)


def _whole_chain(tiff: Any, layout: FileLayout) -> list[Any]:
    """Return all pages as one stack, having checked that none was lost."""
    pages = full_pages(tiff)
    if len(pages) < (count := _promised_planes(tiff)):
        raise ScanError(f"it holds {len(pages)} of its {count} pages. Copy it in again.")
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    pointer = tiff.filehandle.read(tiff.tiff.offsetsize).ljust(tiff.tiff.offsetsize, b"\0")
    if struct.unpack(tiff.tiff.offsetformat, pointer)[0]:
        raise ScanError(
            f"page {len(pages)} points to a further page that is not there, so it is cut short or "
            "was never closed. Copy it in again, or save it again."
        )
    if len(pages) == 1:
        raise ScanError(
            "it holds one image, not a stack. B-scans in files of their own need a folder "
            "for each volume, and numbers in their names."
        )
    if tiff.is_ome and tiff.series[0].kind != "ome" and not layout.axes:
        raise ScanError(
            "its OME metadata lies in another file or does not fit it, so its pages may be several "
            'channels. If they are one stack, set axes = "yzx" in the scanner profile.'
        )
    return pages


def _promised_planes(tiff: Any) -> int:
    """Return how many images ImageJ or tifffile meant to write, which a cut file still tells."""
    page = tiff.pages.first
    if page.is_imagej:
        return tiff.imagej_metadata.get("images", 1)
    if page.is_shaped and page.shaped_description.startswith("{"):
        return math.prod(json.loads(page.shaped_description)["shape"]) // max(1, page.size)
    return 1


def _sizes_um(tiff: Any, index: int) -> list[float | None]:
    """Return the spacing from plane to plane, down and across."""
    kind = tiff.series[index].kind
    if kind == "ome":
        images = xml2dict(tiff.ome_metadata)["OME"]["Image"]
        pixels = (images[index] if isinstance(images, list) else images)["Pixels"]
        keys = (f"PhysicalSize{axis}" for axis in "ZYX")
        return [in_um(pixels.get(key), pixels.get(f"{key}Unit", "um")) for key in keys]
    if kind == "imagej":
        stated = tiff.imagej_metadata
        across, down = (1 / density if density else 0 for density in tiff.pages.first.resolution)
        sizes = {"zunit": stated.get("spacing"), "yunit": down, "unit": across}
        return [in_um(size, stated.get(key, stated.get("unit"))) for key, size in sizes.items()]
    return [None] * 3
