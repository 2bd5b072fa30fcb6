"""The pages of a TIFF file as grey images."""

import logging
from typing import Any, BinaryIO

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, RESUNIT, TIFF, TiffFile

from fsdist.errors import ScanError
from fsdist.readers.images.grey import (
    Colours,
    GreyImage,
    grey_from_channels,
    grey_from_palette,
    inverted,
    is_ramp,
    upright,
)
from fsdist.readers.limits import MAX_AXIS_VOXELS, check_pixels

# tifffile logs the damage that it reads past. We find it too, and fail the scan.
logging.getLogger("tifffile").addHandler(logging.NullHandler())

MAX_CHANNELS = 4
CUT_SHORT = "it is cut short. Copy it in again."

_UNITS_PER_INCH = {RESUNIT.INCH: 1, RESUNIT.CENTIMETER: 2.54}
_DECODED_TO_RGB = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
_BRIGHTNESS_FIRST = (PHOTOMETRIC.YCBCR, PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB)


def decode_single_page(file: BinaryIO, colour: Colours, max_pixels: int) -> GreyImage:
    with TiffFile(file) as tiff:
        page, *others = full_pages(tiff)
        if others:
            raise ScanError(f"it holds {len(others) + 1} images, where one is expected.")
        scale = _UNITS_PER_INCH.get(page.resolutionunit, 0)
        across, down = page.resolution
        image = decode_page(page, colour, max_pixels)
        return image._replace(ppi=(across * scale, down * scale))


def full_pages(tiff: Any) -> list[Any]:
    """Return the pages that are not thumbnails or masks."""
    if len(tiff.pages) > MAX_AXIS_VOXELS:
        raise ScanError(f"it is past the limit of {MAX_AXIS_VOXELS:,} pages.")
    pages = [page.aspage() for page in tiff.pages]
    if not pages:
        raise ScanError(CUT_SHORT)
    return [page for page in pages if not page.is_reduced and not page.is_mask] or pages


def decode_page(page: Any, colour: Colours, max_pixels: int) -> GreyImage:
    check_pixels(page.imagelength, page.imagewidth, max_pixels)
    if page.imagedepth > 1 or page.samplesperpixel > MAX_CHANNELS:
        raise ScanError(f"a page has shape {page.shape}. Save one grey image to a page.")
    if page.compression not in TIFF.DECOMPRESSORS:
        raise NotImplementedError(f"TIFF's compression {page.compression!r}")
    counts = page.databytecounts
    if page.is_final and len(counts) == 1:
        counts = [page.nbytes]  # some writers overstate it
    ends = (offset + size for offset, size in zip(page.dataoffsets, counts, strict=True))
    if max(ends) > page.parent.filehandle.size:
        raise ScanError(CUT_SHORT)
    return as_grey(page.asarray(maxworkers=1), page, colour)


def holds_plain_levels(page: Any, colour: Colours) -> bool:
    """Tell whether the stored values are the levels. ImageJ's tables only change its display."""
    if page.ndim != 2 or page.bitspersample < 8:
        return False
    is_imagej = page.parent.pages.first.is_imagej
    if page.photometric == PHOTOMETRIC.PALETTE:
        return is_imagej and colour != "luminance" and is_ramp(_palette(page))
    return page.photometric == PHOTOMETRIC.MINISBLACK or is_imagej


def as_grey(pixels: np.ndarray, page: Any, colour: Colours) -> GreyImage:
    """Interpret the stored values of `page`, or of one that is laid out like it."""
    if page.axes.startswith("S"):
        pixels = np.moveaxis(pixels, 0, -1)
    bits = page.bitspersample if page.bitspersample in range(9, 16) else None
    if holds_plain_levels(page, colour):
        image = GreyImage(pixels, bits=bits)
    elif page.photometric == PHOTOMETRIC.PALETTE:
        image = GreyImage(grey_from_palette(pixels, _palette(page), colour))
    else:
        if page.bitspersample in (1, 2, 4):
            pixels = pixels.astype(np.uint8) * np.uint8(255 // (2**page.bitspersample - 1))
        if pixels.ndim == 2:
            image = GreyImage(pixels, None, bits, page.photometric == PHOTOMETRIC.MINISWHITE)
        else:
            image = GreyImage(grey_from_channels(_as_shown(pixels, page, colour), colour))
    return image._replace(pixels=upright(image.pixels, page.tags.valueof("Orientation", 1)))


def _palette(page: Any) -> np.ndarray:
    """The standard asks for 16-bit colours, but some programs write 8-bit ones."""
    return (page.colormap.T >> (8 if page.colormap.max() > 255 else 0)).astype(np.uint8)


def _as_shown(pixels: np.ndarray, page: Any, colour: Colours) -> np.ndarray:
    """Return grey or RGB, with or without alpha, from any of TIFF's colour spaces."""
    if page.photometric == PHOTOMETRIC.SEPARATED:
        raise ScanError("the image is in CMYK. Save it as grey.")
    if page.photometric in _BRIGHTNESS_FIRST and page.compression not in _DECODED_TO_RGB:
        if page.photometric != PHOTOMETRIC.YCBCR:
            raise ScanError("the image is in CIELAB. Save it as grey.")
        is_grey = not np.ptp(pixels[..., 1:3])
        return pixels[..., 0] if is_grey or colour in ("luminance", "print") else pixels
    has_alpha = page.extrasamples[:1] in ((EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,))
    if page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE):
        if not has_alpha and (pixels != pixels[..., :1]).any():
            raise ScanError("it holds several channels. Save each as an image of its own.")
        pixels = pixels[..., : 1 + has_alpha].copy()
        if page.photometric == PHOTOMETRIC.MINISWHITE:
            pixels[..., 0] = inverted(pixels[..., 0])
    if not has_alpha:
        return pixels[..., :3]
    colours, alpha = pixels[..., :-1], pixels[..., -1:]
    if page.extrasamples[0] == EXTRASAMPLE.ASSOCALPHA and colour == "print" and alpha.any():
        return np.minimum(colours, alpha) + inverted(alpha)  # already multiplied by alpha
    return pixels
