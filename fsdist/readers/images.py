"""One image file to its grey levels, without loss."""

import io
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


class GreyImage(NamedTuple):
    """`ppi` is what the header claims, across and down."""

    pixels: np.ndarray
    ppi: tuple[float, float] | None


def decode_image(content: bytes, colour: Colour, max_pixels: int) -> GreyImage:
    """Decode by the content, since files are often saved under the wrong suffix."""
    if content.startswith(_TIFF_STARTS):
        from fsdist.readers.formats.tiff import decode_single_page

        return GreyImage(*decode_single_page(io.BytesIO(content), colour, max_pixels))
    try:
        image = Image.open(io.BytesIO(content), formats=_FORMATS)
    except UnidentifiedImageError:
        raise ScanError("it is not a BMP, PNG, TIFF or JPEG image. Copy it in again.") from None
    except Image.DecompressionBombError:
        raise ScanError(f"it is past the limit of {max_pixels:,} pixels for one image.") from None
    check_pixels(image.height, image.width, max_pixels)
    return GreyImage(_grey(image, content, colour), image.info.get("dpi"))


def _grey(image: Any, content: bytes, colour: Colour) -> np.ndarray:
    if image.format == "BMP" and image.tile[0].codec_name == "raw":
        mode, stride, direction = image.tile[0].args
        if mode in ("L", "P"):
            stored = _rows_in_place(content, image.tile[0].offset, image.height, stride)
            pixels = stored[::direction, : image.width]
            return pixels if mode == "L" else grey_from_palette(pixels, _palette(image), colour)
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


def _rows_in_place(content: bytes, offset: int, height: int, stride: int) -> np.ndarray:
    if len(content) < offset + height * stride:
        raise ScanError(
            f"it is cut short at {len(content):,} of {offset + height * stride:,} bytes. "
            "Copy it in again."
        )
    return np.frombuffer(content, np.uint8, height * stride, offset).reshape(height, stride)


def _palette(image: Image.Image) -> np.ndarray:
    return np.array(image.getpalette("RGB"), np.uint8).reshape(-1, 3)
