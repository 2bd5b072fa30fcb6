"""A print's texture as histograms of the patterns along its ridges, across them and on the axes."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from fsdist.prints.images import Grey
from fsdist.prints.texture.cells import CELL, Cells, Floats
from fsdist.prints.texture.patterns import (
    LINE,
    PATCH,
    Patterns,
    line_patterns,
    patch_patterns,
    step_patterns,
)
from fsdist.prints.texture.sampling import sample, softened

METHOD_VERSION = 1
LENGTH = 7484

_MOST_CELLS = 2048
_CELLS_AT_ONCE = 512  # their samples stay in the processor's cache
_SPACINGS = (1, 2)  # pixels: the marks of a cast are as fine as the sensor can show
_MARGIN = LINE // 2 * max(_SPACINGS) + 3

_ACROSS = np.array([(0.0, u - LINE // 2) for u in range(LINE)])
_ALONG = _ACROSS[:, ::-1]
_PATCH = np.argwhere(np.ones((PATCH, PATCH))) - float(PATCH // 2)


def describe_texture(
    image: Grey, ppi: float, cells: Cells, regions: Sequence[NDArray[np.bool_]]
) -> Floats:
    """Return `LENGTH` numbers for each region of cells.

    Each is the root of a pattern's share, so that chance moves rare and common ones alike.
    """
    return np.stack([_histograms(image, cells, np.argwhere(region)) for region in regions])


def _histograms(image: Grey, cells: Cells, places: NDArray[np.intp]) -> Floats:
    places = places[np.linspace(0, len(places) - 1, min(len(places), _MOST_CELLS)).astype(int)]
    angles, brightness = cells.across[tuple(places.T)], cells.brightness[tuple(places.T)]
    (top, left), (bottom, right) = places.min(axis=0) * CELL, (places.max(axis=0) + 1) * CELL
    padded = np.pad(image, _MARGIN, "edge")[top : bottom + 2 * _MARGIN, left : right + 2 * _MARGIN]
    grey = padded.astype(np.float32)
    corners = np.ascontiguousarray(places * CELL - (top, left) + _MARGIN)
    parts = [slice(at, at + _CELLS_AT_ONCE) for at in range(0, len(places), _CELLS_AT_ONCE)]
    shares = []
    for spacing in _SPACINGS:
        passes = spacing - 1
        soft = softened(grey, passes)
        counts = [
            [
                patterns.histogram()
                for patterns in _patterns(
                    soft, corners[p] - passes, angles[p], brightness[p], spacing
                )
            ]
            for p in parts
        ]
        totals = map(np.add.reduce, zip(*counts, strict=True))
        shares += [total / total.sum() for total in totals]
    return np.sqrt(np.concatenate(shares), dtype=np.float32)


def _patterns(
    grey: Floats, corners: NDArray[np.int64], angles: Floats, brightness: Floats, spacing: int
) -> Iterator[Patterns]:
    level = np.zeros_like(angles)
    upright = level + np.float32(np.pi / 2)
    # Lines on the axes fall on whole pixels, and so keep what interpolation would blur.
    for turns, offsets in (((level, upright), _ACROSS), ((angles,), _ACROSS), ((angles,), _ALONG)):
        times = len(turns)
        line = sample(grey, np.tile(corners, (times, 1)), np.concatenate(turns), offsets * spacing)
        slopes = line[1:] - line[:-1]
        yield step_patterns(slopes, reversal_negates=True)
        yield step_patterns(slopes[1:] - slopes[:-1], reversal_negates=False)
        yield line_patterns(line, np.tile(brightness, times).repeat(CELL**2))
    yield patch_patterns(
        sample(grey, corners, angles, _PATCH * spacing), brightness.repeat(CELL**2)
    )
