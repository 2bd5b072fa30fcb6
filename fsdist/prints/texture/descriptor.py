"""A print's texture as histograms of the patterns along its ridges, across them and on the axes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from fsdist.prints.images import Grey
from fsdist.prints.texture.cells import CELL, Cells, Floats, Region, spread_over
from fsdist.prints.texture.patterns import (
    BINS,
    KINDS,
    KINDS_ON_THE_AXES,
    LINE,
    MOST_NUMBERS,
    count_patterns,
)
from fsdist.prints.texture.sampling import softened, strips_of

METHOD_VERSION = 1
LENGTH = 7484

_SPACINGS = (1, 2)  # pixels: the marks of a cast are as fine as the sensor can show
_MARGIN = LINE // 2 * max(_SPACINGS) + 3
_ROWS_AT_ONCE = 32  # of cells, so that their strips stay in the cache however large the image

_KIND_OF_BIN = np.arange(KINDS).repeat([bins.max() + 1 for bins in BINS])
TURNED = np.flatnonzero(np.tile(_KIND_OF_BIN >= KINDS_ON_THE_AXES, len(_SPACINGS)))
"""The places in the vector that do not depend on which way the ridges run."""


def describe_texture(
    image: Grey, ppi: float, cells: Cells, regions: Sequence[Region], most_cells: int = 2048
) -> Floats:
    """Return `LENGTH` numbers for each region, from at most `most_cells` cells of them all.

    Each is the root of a pattern's share, so that chance moves rare and common ones alike.
    """
    places = spread_over(np.logical_or.reduce(regions), most_cells)
    # Cells that lie in the same regions form a group, so that each is read only once.
    bits = 1 << np.arange(len(regions))
    memberships, groups = np.unique(
        bits @ [region[tuple(places.T)] for region in regions], return_inverse=True
    )
    counts = np.zeros((len(_SPACINGS), len(memberships), KINDS, MOST_NUMBERS), np.int32)
    padded = np.pad(image, _MARGIN, "edge")
    bands = (places[:, 0] - places[0, 0]) // _ROWS_AT_ONCE
    for band in np.unique(bands):
        _count(padded, cells, places[bands == band], groups[bands == band], counts)
    return np.stack([_roots(counts[:, memberships & bit > 0].sum(axis=1)) for bit in bits])


def _count(
    padded: Grey,
    cells: Cells,
    places: NDArray[np.intp],
    groups: NDArray[np.intp],
    counts: NDArray[np.int32],
) -> None:
    angles, brightness = cells.across[tuple(places.T)], cells.brightness[tuple(places.T)]
    (top, left), (bottom, right) = places.min(axis=0) * CELL, (places.max(axis=0) + 1) * CELL
    grey = padded[top : bottom + 2 * _MARGIN, left : right + 2 * _MARGIN].astype(np.float32)
    corners = np.ascontiguousarray(places * CELL - (top, left) + _MARGIN)
    for spacing, tallies in zip(_SPACINGS, counts, strict=True):
        passes = spacing - 1
        strips = strips_of(softened(grey, passes))
        count_patterns(strips, corners - passes, angles, brightness, groups, spacing, tallies)


def _roots(counts: NDArray[np.integer]) -> Floats:
    """Turn (spacing, kind, number) into one vector."""
    histograms = [
        np.bincount(bins, tally[: len(bins)])
        for kinds in counts
        for bins, tally in zip(BINS, kinds, strict=True)
    ]
    return np.sqrt(np.concatenate([each / each.sum() for each in histograms]), dtype=np.float32)
