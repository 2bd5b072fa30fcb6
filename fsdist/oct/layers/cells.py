"""The coarse picture of each band, in cells of one physical size and in units of its own contrast.

Pictures have axes (x, z, band). With the bands last, every loop is long enough to vectorise, and
still no band has a say in another's result.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fsdist.oct.compiled import Indices, Levels, Map, ordered_kernel, uint
from fsdist.oct.layers.ascans import ASCANS, SIDE
from fsdist.oct.layers.scoring import MARGIN
from fsdist.oct.layers.scratch import scratch
from fsdist.profile.scanner import VoxelSize

CELL_X_UM = 180  # under half a ridge, and enough A-scans to quieten speckle
PITCH_UM = 300  # along x; between two cells, a layer strays from a straight line by a ridge at most
CELL_Z_UM = 30  # three fit in the thinnest epidermis
UNDER_SKIN = 48  # cells: 1.44 mm holds the thickest epidermis and the start of its dermis
_MOST_ROWS = 9  # so many voxels of three columns fit in 16 bits
_AIR, _TISSUE = 0.2, 0.9  # quantiles: a fifth of a band is dark, and a tenth is skin
_SAMPLES = 5  # places along x, for those quantiles
_LEAST_CONTRAST = 6  # median steps between neighbours, so that noise alone stays faint
_FAINTEST_GREY = 0.25  # what rounding alone can give
_DARKEST = -0.5  # in contrasts; darker than that is padding or a dead A-scan, and no more telling


class Grid(NamedTuple):
    """Where the cells lie among the columns and voxels."""

    columns: Indices  # (cell, 3): the columns that are averaged
    tops: Indices
    rows: Indices  # the voxels that are averaged, counted from a cell's top
    voxels_per_cell: float
    before: Indices  # for each column, the cell to its left
    onwards: Map  # and how far it is from there to the next

    def in_voxels(self, path: Map) -> Map:
        return path * np.float32(self.voxels_per_cell) + np.float32(self.rows[-1] / 2)

    def in_columns(self, *by_cell: Map) -> Map:
        """Interpolate maps with axes (x, band) from cells to columns."""
        values = np.array(by_cell)
        left = values[:, self.before]
        right = values[:, np.minimum(self.before + 1, len(self.columns) - 1)]
        return np.ascontiguousarray(left + (right - left) * self.onwards)


@lru_cache
def grid_for(columns: int, depth: int, voxel: VoxelSize) -> Grid:
    width = CELL_X_UM / (SIDE * voxel.x)
    third = min(round(width / 3), (columns - 1) // 2)
    count = math.ceil(columns / max(1, PITCH_UM / (SIDE * voxel.x)) - 0.1)
    centres = np.rint(np.linspace(third, columns - 1 - third, max(count, 1))).astype(np.int64)
    height = min(depth, max(1, round(CELL_Z_UM / voxel.z)))
    place = np.interp(np.arange(columns), centres, np.arange(len(centres)))
    return Grid(
        columns=centres[:, None] + third * np.arange(-1, 2),
        tops=np.rint(np.arange(0, depth - height + 0.5, CELL_Z_UM / voxel.z)).astype(np.int64),
        rows=np.rint(np.linspace(0, height - 1, min(height, _MOST_ROWS))).astype(np.int64),
        voxels_per_cell=CELL_Z_UM / voxel.z,
        before=place.astype(np.int64),
        onwards=(place % 1).astype(np.float32)[:, None],
    )


def mean_cells(sums: Levels, grid: Grid) -> tuple[Map, Levels]:
    """Return the mean grey level of each cell, and the least across each band at each voxel.

    The latter is in the units of `sums`, with axes (band, z).
    """
    bands, _, depth = sums.shape
    cells = scratch("cells", (len(grid.columns), len(grid.tops), bands))
    least = np.full((bands, depth), 2**15 - 1, np.int16)
    across, down = np.zeros((2, (len(cells) + 1) * depth), np.uint16)
    _mean_cells(sums, grid.columns, grid.tops, grid.rows, across, down, cells, least)
    return cells, least // np.int16(3)


@ordered_kernel
def _mean_cells(
    sums: Levels,
    columns: Indices,
    tops: Indices,
    rows: Indices,
    across: Levels,
    down: Levels,
    cells: Map,
    least: Levels,
) -> None:
    bands, _, depth = sums.shape
    share = np.float32(1 / (3 * ASCANS * len(rows)))
    for band in range(bands - 1, -1, -1):  # the last sums are still in the cache
        for x in range(len(columns)):
            left, middle, right = columns[x, 0], columns[x, 1], columns[x, 2]
            a, b, c = sums[band, left], sums[band, middle], sums[band, right]
            total, lowest = across[x * depth :], least[band]
            for z in range(depth):
                level = np.int16(a[z] + b[z] + c[z])
                total[z], lowest[z] = level, min(lowest[z], level)
        for row in rows:
            lower, kept = across[row:], np.uint16(0xFFFF * (row != rows[0]))
            for z in range(len(columns) * depth):
                down[z] = (down[z] & kept) + lower[z]  # the first row clears the last sum
        for x in range(len(columns)):
            for z in range(len(tops)):
                cells[x, z, band] = np.float32(down[uint(x * depth + tops[z])]) * share


def outer_views(cells: Map) -> Map:
    """Return the band, its cells' neighbours along x, and what stays at one depth across it.

    The last belongs to the instrument, unless the skin is flat too. Axes are (x, view, z, band).
    """
    count, depth, bands = cells.shape
    views = scratch("outer views", (count, 3, depth + 2 * MARGIN, bands))
    views[:, :, :MARGIN] = views[:, :, -MARGIN:] = 0
    _in_own_contrast(cells, views)
    picture = views[:, 0, MARGIN:-MARGIN]
    # The mean of the darker cells is close to a lower quartile, and far quicker.
    steady = np.add.reduce(picture) / count
    for _ in range(2):
        steady = np.add.reduce(np.minimum(picture[::2], steady)) / len(picture[::2])
    views[:, 2, MARGIN:-MARGIN] = steady
    _neighbours(views[:, 0], views[:, 1])
    return views


def inner_views(views: Map, outer: Indices) -> Map:
    """Return the views as they lie under the outer layer, and their mean across the band."""
    count, _, _, bands = views.shape
    flat = scratch("inner views", (count, 4, UNDER_SKIN + 2 * MARGIN, bands))
    flat[:, ::2] = 0
    _flatten(views, outer, flat)
    _neighbours(flat[:, 0], flat[:, 1])
    flat[:, 3] = np.add.reduce(flat[:, 0]) / count
    return flat


@ordered_kernel
def _flatten(views: Map, outer: Indices, flat: Map) -> None:
    for x in range(len(views)):
        for band in range(views.shape[3]):
            top = outer[x, band]
            for z in range(MARGIN, min(MARGIN + UNDER_SKIN, views.shape[2] - top)):
                flat[x, 0, uint(z), band] = views[x, 0, uint(top + z), band]
                flat[x, 2, uint(z), band] = views[x, 2, uint(top + z), band]


def _neighbours(picture: Map, out: Map) -> None:
    """Sum the cells to the left and right. The ends are mirrored."""
    np.add(picture[:-2], picture[2:], out=out[1:-1])
    out[0], out[-1] = 2 * picture[:2][-1], 2 * picture[-2:][0]


def _in_own_contrast(cells: Map, views: Map) -> None:
    """Fill the first view, so that air is 1, tissue near 1.7, and the brightest line under 3."""
    count = len(cells)
    lefts = max(count - 1, 0) * np.arange(1, 2 * _SAMPLES, 2) // (2 * _SAMPLES)
    sample = cells[lefts]
    steps = np.abs(sample - cells[np.minimum(lefts + 1, count - 1)])
    # Padding is the same in every A-scan, and reaches the top or the bottom.
    padded = (steps == 0).sum(axis=0, dtype=np.uint8) > _SAMPLES // 2
    if padded[0].any() or padded[-1].any():
        padded = np.logical_and.accumulate(padded) | np.logical_and.accumulate(padded[::-1])[::-1]
    else:
        padded[:] = False
    white, known = padded * np.float32(255), len(padded) - padded.sum(axis=0)
    # A saturated A-scan is brighter than the others all the way down.
    glare = np.full((count, cells.shape[2]), 1e9, np.float32)
    _least_excess(cells, cells.min(axis=0) - white, glare)
    air, tissue = _quantiles(sample - glare[lefts, None], white, known, (_AIR, _TISSUE))
    (noise,) = _quantiles(steps, white, known, (0.5,))
    contrast = np.maximum(np.maximum(tissue - air, _LEAST_CONTRAST * noise), _FAINTEST_GREY)
    _rescale(cells, glare + air, ~padded / contrast, views)


@ordered_kernel
def _least_excess(cells: Map, floor: Map, least: Map) -> None:
    for x in range(len(cells)):
        for z in range(len(floor)):
            for band in range(floor.shape[1]):
                least[x, band] = min(least[x, band], cells[x, z, band] - floor[z, band])


@ordered_kernel
def _rescale(cells: Map, air: Map, gain: Map, views: Map) -> None:
    for x in range(len(cells)):
        for z in range(len(gain)):
            for band in range(gain.shape[1]):
                u = max((cells[x, z, band] - air[x, band]) * gain[z, band], np.float32(_DARKEST))
                # 1 + u / (1 + u / 2) is the same for a window ten or a hundred times as bright.
                level = np.float32(3) - np.float32(4) / (u + np.float32(2))
                views[x, 0, uint(MARGIN + z), band] = level


def _quantiles(sample: Map, white: Map, known: Indices, shares: tuple[float, ...]) -> Map:
    """Padding is made `white`, and so is ranked after each band's `known` depths."""
    ranked = np.maximum(sample, white).reshape(-1, len(known)).T.copy()
    ranked.sort()
    ranks = np.multiply.outer(shares, np.maximum(len(sample) * known - 1, 0))
    return ranked[np.arange(len(ranked)), ranks.astype(int)]
