"""Print images as 8-bit grey, with the resolution that their headers can be trusted for."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from fsdist.errors import ScanError
from fsdist.levels import as_bytes, saturates, white_level
from fsdist.readers.discovery.inputs import Input
from fsdist.readers.files import blaming, fetch_images, image_bytes
from fsdist.readers.images.decoding import decode_image
from fsdist.readers.images.grey import GreyImage
from fsdist.readers.limits import MAX_PRINT_PIXELS
from fsdist.readers.storage import is_remote, storage_of
from fsdist.readers.storage.base import Storage

# Screens, cameras and editors write 72, 96, 300 or 350 whatever the image shows.
_BELIEVABLE_PPI = (361, 5000)
_WIDEST_WHITE = 65535


class PrintImage(NamedTuple):
    pixels: np.ndarray
    header_ppi: float | None


class _Scale(NamedTuple):
    """The white level that an image needs, with the shape and type that its series shares."""

    kind: tuple
    white: int


def read_prints(inputs: Iterable[Input]) -> Iterator[PrintImage | ScanError]:
    """Yield each input's image, or the fault of its file, in order."""
    for (archive, _), together in groupby(inputs, lambda one: (one.archive, is_remote(one.url))):
        group = list(together)
        try:
            with blaming(archive or ""):
                storage = storage_of(group[0].url, archive)
        except ScanError as error:
            yield from (error for _ in group)
        else:
            yield from _read_from(storage, group)


def _read_from(storage: Storage, inputs: list[Input]) -> Iterator[PrintImage | ScanError]:
    scale_at = lru_cache(None)(partial(_scale_at, storage))

    def peers(one: Input) -> list[_Scale | None]:
        urls = (f"{one.url.rpartition('/')[0]}/{name}" for name in one.peers)
        return [scale_at(url) for url in urls if url != one.url]

    contents = fetch_images(storage, ((one.url, one.size) for one in inputs if not one.problem))
    for one in inputs:
        if one.problem:
            yield ScanError(one.problem)
            continue
        try:
            with blaming(one.url):
                decoded = decode_image(next(contents)(), "print", MAX_PRINT_PIXELS)
                image = _as_print(decoded, partial(peers, one))
        except ScanError as error:
            yield error
        else:
            yield image


def _as_print(image: GreyImage, peers: Callable[[], list[_Scale | None]]) -> PrintImage:
    """A dark frame fits a narrower range than its sensor has, so its series has a say."""
    kind, white = _scale(image)
    is_open = not image.bits and image.pixels.dtype != np.uint8 and white < _WIDEST_WHITE
    if is_open and not saturates(image.pixels, white):
        white = max([white, *(peer.white for peer in peers() if peer and peer.kind == kind)])
    pixels = as_bytes(image.pixels, white)
    return PrintImage(
        np.ascontiguousarray(~pixels if image.negative else pixels), _believable(image.ppi)
    )


def _scale(image: GreyImage) -> _Scale:
    white = 2**image.bits - 1 if image.bits else white_level(image.pixels)
    return _Scale((image.pixels.shape, image.pixels.dtype), white)


def _scale_at(storage: Storage, url: str) -> _Scale | None:
    with suppress(ScanError), blaming(url):  # its own row tells its fault
        if file := storage.file(url):
            content = image_bytes(storage, url, file.size)
            return _scale(decode_image(content, "print", MAX_PRINT_PIXELS))
    return None


def _believable(ppi: tuple[float, float] | None) -> float | None:
    if ppi is None:
        return None
    across, down = ppi
    low, high = _BELIEVABLE_PPI
    # Headers in pixels per metre or centimetre cannot hold a whole number of ppi.
    return float(round(across)) if low <= across <= high and abs(across - down) < 1 else None
