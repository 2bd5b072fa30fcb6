"""Altered copies of a print. Training on them teaches a model what does not make a spoof."""

import io
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fsdist.errors import ScanError
from fsdist.prints.images import Grey
from fsdist.prints.texture.cells import Cells, Region, survey
from fsdist.prints.texture.sampling import softened

Alteration = Callable[[Grey, float], Grey]


def zoomed(image: Grey, ppi: float, factor: float) -> Grey:
    """Another person's wider or narrower ridges."""
    size = round(image.shape[1] * factor), round(image.shape[0] * factor)
    return np.array(Image.fromarray(image).resize(size, Image.Resampling.LANCZOS))


def pressed(image: Grey, ppi: float, harder: bool) -> Grey:
    """Dark ridges grow or shrink by about 25 µm a side, as with more or less pressure."""
    extreme = np.minimum if harder else np.maximum
    grown = image
    for _ in range(max(1, round(ppi / 500))):
        wide = np.pad(grown, 1, "edge")
        grown = extreme.reduce(
            [grown, wide[:-2, 1:-1], wide[2:, 1:-1], wide[1:-1, :-2], wide[1:-1, 2:]]
        )
    return _rounded((image.astype(np.float32) + grown) / 2)


def blurred(image: Grey, ppi: float) -> Grey:
    """A film of moisture on the sensor."""
    return _rounded((image + softened(np.pad(image, 1, "edge").astype(np.float32), 1)) / 2)


def toned(image: Grey, ppi: float, gamma: float) -> Grey:
    """Wet skin is darker than dry skin, while the bare sensor stays as it is."""
    bare = max(float(np.percentile(image[::4, ::4], 95)), 1)
    return _rounded(bare * (np.arange(256) / bare) ** gamma)[image]


def compressed(image: Grey, ppi: float) -> Grey:
    """The print as JPEG's usual quality leaves it."""
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=75)
    return np.array(Image.open(file))


ALTERATIONS: dict[str, Alteration] = {
    "larger": partial(zoomed, factor=1.15),
    "harder": partial(pressed, harder=True),
    "drier": partial(toned, gamma=1 / 1.4),
    "smaller": partial(zoomed, factor=1 / 1.15),
    "lighter": partial(pressed, harder=False),
    "wetter": partial(toned, gamma=1.4),
    "blurred": blurred,
}
_ALTERATIONS_EACH = 2  # among many prints, all seven for each teach hardly more
COPY_COUNT = 1 + _ALTERATIONS_EACH  # with the compressed one
VARIANT_COUNT = COPY_COUNT + 6  # with the parts


def variants_of(
    image: Grey, ppi: float, cells: Cells, among_few: bool = False
) -> Iterator[tuple[Grey, Cells, list[Region]]]:
    """Yield images with their cells, and the regions of each that are a variant apiece.

    The compressed copy comes first. A print `among_few` then gets every alteration. Otherwise its
    pixels choose two, so that it has the same ones in any selection.
    """
    choices, first = list(ALTERATIONS.values()), int(image.sum())
    turns = range(len(choices) if among_few else _ALTERATIONS_EACH)
    for alter in (compressed, *(choices[(first + turn) % len(choices)] for turn in turns)):
        altered = alter(image, ppi)
        try:
            found = survey(altered, ppi)
        except ScanError:  # a print that was only just large enough
            altered, found = image, cells
        yield altered, found, [found.touched]
    yield image, cells, list(parts(cells, among_few))


def parts(cells: Cells, among_few: bool = False) -> Iterator[Region]:
    """Yield a print's upper and lower half, its darkest and palest quarter, its middle and rim.

    These differ as real fingers do, in pressure, moisture and the run of their ridges. Few prints
    cannot teach such extremes, and give their darker and paler half in place of the quarters.
    """
    touched = np.flatnonzero(cells.touched)
    places = np.argwhere(cells.touched)
    outwards = np.hypot(*((places - places.mean(axis=0)) / (places.std(axis=0) + 1e-6)).T)
    brightness = cells.brightness.flat[touched]
    chosen = np.array_split(touched, 2)
    for key, pieces in [(brightness, 2)] if among_few else [(brightness, 4), (outwards, 4)]:
        least, *_, most = np.array_split(touched[key.argsort(kind="stable")], pieces)
        chosen += [least, most]
    for part in chosen:
        region = np.zeros(cells.touched.shape, bool)
        region.flat[part] = True
        yield region


def _rounded(grey: NDArray) -> Grey:
    return np.rint(grey).clip(0, 255).astype(np.uint8)
