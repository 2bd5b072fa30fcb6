"""Users' arrays as grey images, at the resolution that a method needs, with a print in them."""

import math
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from fsdist.errors import ScanError
from fsdist.levels import as_bytes
from fsdist.prints.contact import shows_contact

Grey = NDArray[np.uint8]

MM_PER_INCH = 25.4
LEAST_PPI, MOST_PPI = 250, 5000
MOST_PIXELS = 64_000_000
LEAST_SIDE_MM = 3.5


def as_grey(image: ArrayLike) -> Grey:
    """Return `image` as rows and columns of 8-bit grey.

    Colour becomes luma, and what is transparent becomes white. Integers have the fewest of 8, 10,
    12, 14 and 16 bits that hold them. Floats run from 0 to 1, or are such integers.
    """
    if isinstance(image, Image.Image) and image.mode in ("P", "PA", "CMYK", "YCbCr", "HSV"):
        image = image.convert("RGBA")
    try:
        pixels = np.asarray(image)
    except ValueError:
        raise ScanError("the image's rows differ in length. Give a 2D array.") from None
    if pixels.dtype.kind not in "buif":
        raise ScanError(f"an image must be an array of grey levels, not {pixels.dtype} values.")
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    has_channels = pixels.ndim == 3 and pixels.shape[2] in (2, 3, 4)
    if pixels.size == 0 or not (pixels.ndim == 2 or has_channels):
        raise ScanError(
            f"an array of shape {pixels.shape} is not an image. Give (rows, columns), "
            "or (rows, columns, channels) for colour."
        )
    _require_within_limit(*pixels.shape[:2])
    pixels = as_bytes(pixels)
    if has_channels:
        colour = Image.fromarray(pixels).convert("RGBA")
        page = Image.new("RGBA", colour.size, "white")
        pixels = np.array(Image.alpha_composite(page, colour).convert("L"))
    # Numba would compile every kernel a second time for a read-only array.
    return np.require(pixels, requirements=["C", "W", "E"])


def _require_within_limit(rows: int, columns: int) -> None:
    if rows * columns > MOST_PIXELS:
        raise ScanError(
            f"{rows}x{columns} pixels is more than the limit of {MOST_PIXELS:,}. "
            "Crop the image to one finger."
        )


def require_resolution(ppi: float) -> None:
    """Refuse what cannot be the resolution of a fingerprint sensor."""
    if not (isinstance(ppi, Real) and LEAST_PPI <= float(ppi) <= MOST_PPI):
        raise ScanError(
            f"the resolution must be a number from {LEAST_PPI} to {MOST_PPI} ppi, not {ppi!r}. "
            "Most sensors have 500 or 1000."
        )


def resample(image: Grey, ppi: float, to_ppi: float) -> Grey:
    """Return the same field at `to_ppi`: by whole boxes of pixels first, then by Lanczos."""
    require_resolution(ppi)
    rows, columns = (max(1, round(side * to_ppi / ppi)) for side in image.shape)
    if (rows, columns) == image.shape:
        return image
    _require_within_limit(rows, columns)
    picture = Image.fromarray(image)
    if (ppi / to_ppi) % 1 == 0:
        return np.array(picture.reduce(round(ppi / to_ppi)))
    return np.array(picture.resize((columns, rows), Image.Resampling.LANCZOS, reducing_gap=1.0))


def require_print(image: Grey, ppi: float) -> None:
    """Raise ScanError with the reason if `image` is too small to judge or shows no ridges."""
    require_resolution(ppi)
    if min(image.shape) < _least_side(ppi):
        raise ScanError(
            f"the image is too small: {image.shape[0]}x{image.shape[1]} pixels, and a print at "
            f"{ppi:g} ppi needs {_least_side(ppi)} each way. Check the resolution, or capture "
            "it again."
        )
    if is_blank(image, ppi):
        raise ScanError("the image is blank: it shows no ridges. Capture the finger again.")


def is_blank(image: Grey, ppi: float) -> bool:
    """Whether `image` is large enough to tell that nothing touched the sensor."""
    return min(image.shape) >= _least_side(ppi) and not shows_contact(image, ppi)


def _least_side(ppi: float) -> int:
    return math.ceil(LEAST_SIDE_MM / MM_PER_INCH * ppi)
