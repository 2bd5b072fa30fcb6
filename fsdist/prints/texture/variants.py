"""Altered copies of a print. Training on them teaches a model what does not make a spoof."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from fsdist.prints.images import Grey
from fsdist.prints.texture.cells import Cells
from fsdist.prints.texture.sampling import softened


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


ALTERATIONS: dict[str, Callable[[Grey, float], Grey]] = {
    "larger": partial(zoomed, factor=1.15),
    "smaller": partial(zoomed, factor=1 / 1.15),
    "harder": partial(pressed, harder=True),
    "lighter": partial(pressed, harder=False),
    "blurred": blurred,
    "wetter": partial(toned, gamma=1.4),
    "drier": partial(toned, gamma=1 / 1.4),
}
VARIANT_COUNT = len(ALTERATIONS) + 4  # with the halves


def halves(cells: Cells) -> Iterator[NDArray[np.bool_]]:
    """Yield the darker and paler half of a print, then the upper and lower one.

    These differ as real fingers do, in pressure, moisture and the run of their ridges.
    """
    touched = np.flatnonzero(cells.touched)
    for order in (touched[cells.brightness.flat[touched].argsort(kind="stable")], touched):
        for half in np.array_split(order, 2):
            region = np.zeros(cells.touched.shape, bool)
            region.flat[half] = True
            yield region


def _rounded(grey: NDArray) -> Grey:
    return np.rint(grey).clip(0, 255).astype(np.uint8)
