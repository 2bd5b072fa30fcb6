"""One image file to its grey levels, without loss."""

import io
import re
import struct
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from fsdist.errors import ScanError
from fsdist.readers.images.grey import (
    Colours,
    GreyImage,
    grey_from_channels,
    grey_from_palette,
    upright,
)
from fsdist.readers.images.wsq import WSQ_START, decode_wsq
from fsdist.readers.limits import check_pixels

_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
# Pillow would otherwise try every decoder it has, among them one that runs Ghostscript.
_FORMATS = ("BMP", "PNG", "JPEG", "PPM", "JPEG2000")
_BMP_HEADER = struct.Struct("<10xIIii2xHI")
_MAX_BMP_HEADER_BYTES = 4096
_GREY_BMP_PALETTE = bytes(value for level in range(256) for value in (level, level, level, 0))


def decode_image(content: bytes, colour: Colours, max_pixels: int) -> GreyImage:
    """Decode by the content, since files are often saved under the wrong suffix."""
    if content.startswith(_TIFF_STARTS):
        from fsdist.readers.images.tiff import decode_single_page

        return decode_single_page(io.BytesIO(content), colour, max_pixels)
    if content.startswith(WSQ_START):
        return decode_wsq(content)
    if content.startswith(b"BM"):
        content = _with_a_palette(content)
        offset = _BMP_HEADER.unpack_from(content)[0]
        if offset <= _MAX_BMP_HEADER_BYTES and (header := _plain_bmp(content[:offset], max_pixels)):
            return GreyImage(_bmp_in_place(content, header), header.info.get("dpi"))
    image = _opened(content, max_pixels)
    if image.format == "PPM" and image.mode in ("L", "I"):
        return _pgm(image, content)
    pixels = _grey(image, content, colour)
    # Asking a PNG for Exif that it lacks would decode it again.
    if "exif" in image.info or (image.format == "PNG" and b"eXIf" in content[-4096:]):
        pixels = upright(pixels, image.getexif().get(ExifTags.Base.Orientation, 1))
    return GreyImage(pixels, image.info.get("dpi"))


def _opened(content: bytes, max_pixels: int) -> Any:
    try:
        image = Image.open(io.BytesIO(content), formats=_FORMATS)
    except UnidentifiedImageError:
        raise ScanError(
            "it is not a BMP, PNG, TIFF, JPEG, JPEG 2000, PGM or WSQ image, or its header is "
            "damaged. Copy it in again, or save it as one of those."
        ) from None
    except Image.DecompressionBombError:
        raise ScanError(f"it is past the limit of {max_pixels:,} pixels for one image.") from None
    check_pixels(image.height, image.width, max_pixels)
    if image.format == "PNG" and (count := getattr(image, "n_frames", 1)) > 1:
        raise ScanError(f"it holds {count} images, where one is expected.")
    return image


def _grey(image: Any, content: bytes, colour: Colours) -> np.ndarray:
    if image.mode == "P":
        image.apply_transparency()
        palette = np.array(image.getpalette("RGBA"), np.uint8).reshape(-1, 4)
        if image.format != "PNG":
            palette = palette[:, :3]
        return grey_from_palette(np.asarray(image), palette, colour)
    # Pillow cuts 16-bit RGB to 8 bits, stretches 12 bits to 16, and skips PNG's checksums.
    if image.format == "PNG":
        from imagecodecs import png_decode

        return grey_from_channels(png_decode(content), colour)
    if image.format == "JPEG2000":
        from imagecodecs import jpeg2k_decode

        return grey_from_channels(jpeg2k_decode(content), colour)
    if image.mode in ("1", "CMYK"):
        image = image.convert("RGB")
    return grey_from_channels(np.asarray(image), colour)


def _pgm(image: Any, content: bytes) -> GreyImage:
    """Take the values from where Pillow found them, since it would stretch them to fill a type."""
    _, _, offset, arguments = image.tile[0]
    dtype = np.dtype(np.uint8 if image.mode == "L" else ">u2")
    count = image.width * image.height
    if content.startswith(b"P2"):
        values = np.array(re.sub(b"#.*", b"", content[offset:]).split()[:count]).astype(dtype)
    else:
        values = np.frombuffer(content, dtype, (len(content) - offset) // dtype.itemsize, offset)
    if len(values) < count:
        raise ScanError("it is cut short. Copy it in again.")
    pixels = values[:count].reshape(image.height, image.width).astype(dtype.newbyteorder("="))
    most = 0 if image.tile[0][0] == "raw" else arguments[-1]
    # Any other maximum is often just that of the image, or of the type.
    is_a_depth = 0 < most < np.iinfo(dtype).max and not most & (most + 1)
    return GreyImage(pixels, bits=most.bit_length() if is_a_depth else None)


def _with_a_palette(bmp: bytes) -> bytes:
    """Some sensors' software writes 8-bit grey with no palette, against the standard."""
    offset, header_bytes, width, height, bits, compression = _BMP_HEADER.unpack_from(bmp)
    size = abs(height) * (width + -width % 4)
    if (bits, compression, offset) != (8, 0, 14 + header_bytes) or len(bmp) - offset - size > 3:
        return bmp
    start = bytearray(bmp[:offset])
    struct.pack_into("<I", start, 10, offset + len(_GREY_BMP_PALETTE))
    struct.pack_into("<I", start, 46, 256)
    return bytes(start) + _GREY_BMP_PALETTE + bmp[offset:]


@lru_cache(8)
def _plain_bmp(header: bytes, max_pixels: int) -> Any:
    """Parse a header that all B-scans of a volume share. None unless pixels are plain grey."""
    with suppress(ScanError, OSError):  # some writers give a false offset; the whole file tells
        image = _opened(header, max_pixels)
        codec, _, _, arguments = image.tile[0]
        if codec == "raw" and arguments[0] == "L":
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
