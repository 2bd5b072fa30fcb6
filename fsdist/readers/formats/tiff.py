"""TIFF stacks, and TIFF files of one image."""

import logging
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np
from tifffile import PHOTOMETRIC, RESUNIT, TiffFile

from fsdist.errors import ScanError
from fsdist.profile.layout import Colour, FileLayout
from fsdist.readers.formats.raw import contiguous_planes
from fsdist.readers.grey import grey_from_channels, grey_from_palette, inverted
from fsdist.readers.limits import MAX_AXIS_VOXELS, MAX_BSCAN_PIXELS, check_pixels
from fsdist.readers.planes import IMAGE_AXES, Planes, alike

# tifffile logs the damage that it reads past. We find it too, and fail the scan.
logging.getLogger("tifffile").addHandler(logging.NullHandler())

_UNITS_PER_INCH = {RESUNIT.INCH: 1, RESUNIT.CENTIMETER: 2.54}
_MAX_CHANNELS = 4
_CUT_SHORT = "it is cut short. Copy it in again."


@contextmanager
def open_planes(file: BinaryIO, layout: FileLayout) -> Iterator[Planes]:
    axes = layout.axes or IMAGE_AXES
    with TiffFile(file, name="stack") as tiff:
        count = _declared_planes(tiff)
        page: Any = tiff.pages.first
        if count > 1 and _is_one_run(tiff, count):
            dtype = np.dtype(tiff.byteorder + page.dtype.char)
            yield contiguous_planes(file, page.dataoffsets[0], (count, *page.shape), dtype, axes)
            return
        pages = _full_pages(tiff)
        if len(pages) < count:
            raise ScanError(f"it holds {len(pages)} of its {count} pages. Copy it in again.")
        if len(pages) == 1:
            raise ScanError(
                "it holds one image, not a stack. B-scans in files of their own need a folder "
                "for each volume, and numbers in their names."
            )

        def images(start: int, stop: int) -> Iterator[tuple[str, np.ndarray]]:
            for index in range(start, stop):
                yield f"page {index + 1}", _grey(pages[index], layout.colour, MAX_BSCAN_PIXELS)

        (first,) = images(0, 1)
        shape = (len(pages), *first[1].shape)
        yield Planes(shape, first[1].dtype, axes, lambda _: alike(first, images(1, len(pages))))


def is_stack(file: BinaryIO) -> bool:
    with TiffFile(file, name="stack") as tiff:
        return _declared_planes(tiff) > 1 or len(_full_pages(tiff)) > 1


def decode_single_page(
    file: BinaryIO, colour: Colour, max_pixels: int
) -> tuple[np.ndarray, tuple[float, float] | None]:
    """Return the grey levels, and the ppi across and down if the header gives them."""
    with TiffFile(file) as tiff:
        page, *others = _full_pages(tiff)
        if others:
            raise ScanError(f"it holds {len(others) + 1} images, where one is expected.")
        scale = _UNITS_PER_INCH.get(page.resolutionunit, 0)
        across, down = page.resolution
        return _grey(page, colour, max_pixels), (across * scale, down * scale)


def _declared_planes(tiff: Any) -> int:
    """Return how many images the description by ImageJ or tifffile promises, or else 1."""
    page = tiff.pages.first
    if page.is_imagej:
        sizes = [tiff.imagej_metadata.get(axis, 1) for axis in ("channels", "slices", "frames")]
        count = tiff.imagej_metadata.get("images", 1)
    elif page.is_shaped:
        from tifffile.tifffile import shaped_description_metadata

        shape = shaped_description_metadata(page.shaped_description)["shape"]
        count = int(np.prod(shape)) // max(1, page.size)
        sizes = shape[: -page.ndim] if tuple(shape[-page.ndim :]) == page.shape else []
    else:
        return 1
    if sum(size > 1 for size in sizes) > 1:
        raise ScanError("it holds several channels or volumes. Save each as a stack of its own.")
    return count


def _is_one_run(tiff: Any, count: int) -> bool:
    """Tell whether all the pixels are plain grey and in one run, so no page need be parsed."""
    page = tiff.pages.first
    plain = page.photometric == PHOTOMETRIC.MINISBLACK and page.ndim == 2 and page.is_final
    if not plain or page.tags.valueof("Orientation", 1) != 1:
        return False
    series = tiff.series
    return (
        len(series) == 1
        and series[0].size == count * page.size
        and series[0].dataoffset == page.dataoffsets[0]
    )


def _full_pages(tiff: Any) -> list[Any]:
    """Return the pages that are not thumbnails, having checked that none was lost."""
    if len(tiff.pages) > MAX_AXIS_VOXELS:
        raise ScanError(f"it is past the limit of {MAX_AXIS_VOXELS:,} pages.")
    pages = [page.aspage() for page in tiff.pages]
    if not pages:
        raise ScanError(_CUT_SHORT)
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    (following,) = struct.unpack(tiff.tiff.offsetformat, tiff.filehandle.read(tiff.tiff.offsetsize))
    if following:
        raise ScanError(_CUT_SHORT)
    return [page for page in pages if not page.is_reduced] or pages


def _grey(page: Any, colour: Colour, max_pixels: int) -> np.ndarray:
    check_pixels(page.imagelength, page.imagewidth, max_pixels)
    if page.imagedepth > 1 or page.samplesperpixel > _MAX_CHANNELS:
        raise ScanError(f"a page has shape {page.shape}. Save one grey image to a page.")
    ends = zip(page.dataoffsets, page.databytecounts, strict=True)
    if any(offset + size > page.parent.filehandle.size for offset, size in ends):
        raise ScanError(_CUT_SHORT)
    pixels = page.asarray(maxworkers=1)
    if page.axes.startswith("S"):
        pixels = np.moveaxis(pixels, 0, -1)
    if page.photometric == PHOTOMETRIC.PALETTE:
        # The standard asks for 16-bit colours, but some programs write 8-bit ones.
        palette = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        pixels = grey_from_palette(pixels, palette.astype(np.uint8), colour)
    else:
        pixels = _levels(grey_from_channels(pixels, colour), page)
    return _upright(pixels, page.tags.valueof("Orientation", 1))


def _levels(pixels: np.ndarray, page: Any) -> np.ndarray:
    if page.photometric == PHOTOMETRIC.SEPARATED:
        raise ScanError("the image is in CMYK. Save it as grey.")
    if page.bitspersample in (1, 2, 4):
        pixels = pixels.astype(np.uint8) * np.uint8(255 // (2**page.bitspersample - 1))
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        return inverted(pixels, max(8, page.bitspersample))
    return pixels


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Apply TIFF's orientation tag, as viewers do."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.T
    down = -1 if orientation in (3, 4, 7, 8) else 1
    across = -1 if orientation in (2, 3, 6, 7) else 1
    return pixels[::down, ::across]
