"""Print images as 8-bit grey, with the resolution that their headers can be trusted for."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from fsdist.errors import ScanError
from fsdist.readers.files import blaming, fetch_images
from fsdist.readers.images import decode_image
from fsdist.readers.limits import MAX_PRINT_PIXELS
from fsdist.readers.listing import Input
from fsdist.readers.wsq import WSQ_START, decode_wsq

# Screens, cameras and editors write 72, 96, 300 or 350 whatever the image shows.
_BELIEVABLE_PPI = (361, 5000)
_SENSOR_BITS = (8, 10, 12, 14, 16)


class PrintImage(NamedTuple):
    pixels: np.ndarray
    header_ppi: float | None


def read_prints(inputs: Iterable[Input]) -> Iterator[PrintImage | ScanError]:
    """Yield each input's image, or the fault of its file, in order."""
    inputs = list(inputs)
    contents = fetch_images((one.url, one.size) for one in inputs if not one.problem)
    for one in inputs:
        if one.problem:
            yield ScanError(one.problem)
            continue
        try:
            with blaming(one.url):
                image = decode_print(next(contents)())
        except ScanError as error:
            yield error
        else:
            yield image


def decode_print(content: bytes) -> PrintImage:
    if content.startswith(WSQ_START):
        pixels, ppi = decode_wsq(content)
    else:
        pixels, ppi = decode_image(content, "luminance", MAX_PRINT_PIXELS)
    return PrintImage(np.ascontiguousarray(_eight_bit(pixels)), _believable(ppi))


def _believable(ppi: tuple[float, float] | None) -> float | None:
    if ppi is None:
        return None
    across, down = ppi
    low, high = _BELIEVABLE_PPI
    # Headers in pixels per metre or centimetre cannot hold a whole number of ppi.
    return float(round(across)) if low <= across <= high and abs(across - down) < 1 else None


def _eight_bit(pixels: np.ndarray) -> np.ndarray:
    """Scale from the narrowest usual range that holds the image, so that 12 bits in 16 work."""
    if pixels.dtype == np.uint8:
        return pixels
    low, high = pixels.min(), pixels.max()
    if not 0 <= low <= high < 2 ** _SENSOR_BITS[-1]:
        raise ScanError(f"its grey levels run from {low} to {high}. Save it with 8 or 16 bits.")
    if pixels.dtype.kind == "f" and high <= 1:
        return np.rint(pixels * 255).astype(np.uint8)
    bits = next(bits for bits in _SENSOR_BITS if high < 2**bits)
    return (pixels.astype(np.uint16) >> (bits - 8)).astype(np.uint8)
