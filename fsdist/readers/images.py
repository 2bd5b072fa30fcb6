"""One image file to its grey levels, without loss."""

import io
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from fsdist.errors import ScanError
from fsdist.profile.layout import Colour
from fsdist.readers.grey import grey_from_channels, grey_from_palette
from fsdist.readers.limits import check_pixels

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
# Pillow would otherwise try every decoder it has, among them one that runs Ghostscript.
_FORMATS = ("BMP", "PNG", "JPEG", "PPM")
_BMP_OFFSET_FIELD = slice(10, 14)
_MAX_BMP_HEADER_BYTES = 4096


class GreyImage(NamedTuple):
    """`ppi` is what the header claims, across and down."""

    pixels: np.ndarray
    ppi: tuple[float, float] | None


def decode_image(content: bytes, colour: Colour, max_pixels: int) -> GreyImage:
    """Decode by the content, since files are often saved under the wrong suffix."""
    if content.startswith(_TIFF_STARTS):
        from fsdist.readers.formats.tiff import decode_single_page

        return GreyImage(*decode_single_page(io.BytesIO(content), colour, max_pixels))
    if content.startswith(b"BM"):
        offset = int.from_bytes(content[_BMP_OFFSET_FIELD], "little")
        if offset <= _MAX_BMP_HEADER_BYTES and (header := _plain_bmp(content[:offset], max_pixels)):
            return GreyImage(_bmp_in_place(content, header), header.info.get("dpi"))
    image = _opened(content, max_pixels)
    return GreyImage(_grey(image, content, colour), image.info.get("dpi"))


def _opened(content: bytes, max_pixels: int) -> Image.Image:
    try:
        image = Image.open(io.BytesIO(content), formats=_FORMATS)
    except UnidentifiedImageError:
        raise ScanError("it is not a BMP, PNG, TIFF or JPEG image. Copy it in again.") from None
    except Image.DecompressionBombError:
        raise ScanError(f"it is past the limit of {max_pixels:,} pixels for one image.") from None
    check_pixels(image.height, image.width, max_pixels)
    return image


def _grey(image: Any, content: bytes, colour: Colour) -> np.ndarray:
    if image.mode == "P":
        return grey_from_palette(np.asarray(image), _palette(image), colour)
    if image.format == "PNG":
        # Pillow cuts 16-bit RGB to 8 bits, and does not test the checksums of the pixels.
        from imagecodecs import png_decode

        return grey_from_channels(png_decode(content), colour)
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode in ("1", "CMYK"):
        image = image.convert("RGB")
    pixels = np.asarray(image)
    return grey_from_channels(pixels.astype(np.uint16) if image.mode == "I" else pixels, colour)


@lru_cache(8)
def _plain_bmp(header: bytes, max_pixels: int) -> Any:
    """Parse a header that all B-scans of a volume share. None unless pixels are plain grey."""
    with suppress(ScanError, OSError):  # some writers give a false offset; the whole file tells
        image: Any = _opened(header, max_pixels)
        if image.tile[0].codec_name == "raw" and image.tile[0].args[0] == "L":
            return image
    return None


def _bmp_in_place(content: bytes, header: Any) -> np.ndarray:
    _, _, offset, (_, stride, direction) = header.tile[0]
    size = header.height * stride
    if len(content) < offset + size:
        raise ScanError(
            f"it is cut short at {len(content):,} of {offset + size:,} bytes. Copy it in again."
        )
    rows = np.frombuffer(content, np.uint8, size, offset).reshape(-1, stride)
    return rows[::direction, : header.width]


def _palette(image: Image.Image) -> np.ndarray:
    return np.array(image.getpalette("RGB"), np.uint8).reshape(-1, 3)
