"""Print images as 8-bit grey, with the resolution that their headers can be trusted for."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from fsdist.errors import ScanError
from fsdist.levels import as_bytes
from fsdist.readers.discovery.listing import Input
from fsdist.readers.files import blaming, fetch_images
from fsdist.readers.images import decode_image
from fsdist.readers.limits import MAX_PRINT_PIXELS
from fsdist.readers.wsq import WSQ_START, decode_wsq

# Screens, cameras and editors write 72, 96, 300 or 350 whatever the image shows.
_BELIEVABLE_PPI = (361, 5000)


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
    return PrintImage(np.ascontiguousarray(as_bytes(pixels)), _believable(ppi))


def _believable(ppi: tuple[float, float] | None) -> float | None:
    if ppi is None:
        return None
    across, down = ppi
    low, high = _BELIEVABLE_PPI
    # Headers in pixels per metre or centimetre cannot hold a whole number of ppi.
    return float(round(across)) if low <= across <= high and abs(across - down) < 1 else None
