"""Candidate points for both layers in each 3x3 column: the only pass over the voxels."""

from typing import NamedTuple

import numpy as np

from fsdist.errors import ScanError
from fsdist.oct import contact
from fsdist.oct import inner as inner_layer
from fsdist.oct import outer as outer_layer
from fsdist.oct.ascans import (
    ASCANS,
    SIDE,
    mean_between,
    median_of_five,
    peak_between,
    smooth_along_x,
    smooth_along_z,
    sum_columns,
)
from fsdist.oct.compiled import Grey, Indices, Levels, Map, kernel, step
from fsdist.oct.glass import follow_glass
from fsdist.oct.lengths import Lengths, lengths_of
from fsdist.profile.scanner import Scanner

DEEPEST = 30_000  # voxels; depths are packed into 16 bits
_SHALLOWEST = 32
_BLOCKS = 8


class Candidates(NamedTuple):
    """What each band of three B-scans shows. Depths are in voxels, levels in grey above air."""

    outer: Map  # (band, column), as are the next five; NaN where nothing reflects
    inner: Map
    glass: Map
    peak: Map  # the level of the outer layer
    tissue: Map  # the level of the brightest stretch under it
    contrast: Map
    noise: Map  # (band,)
    depth: Map  # (band,); the length of an A-scan
    offset: Map  # (B-scan,); how much deeper its surface is than its band's
    shadows: Levels  # (B-scan, column); the light that came back, on scanners with a glass


def find_candidates(slab: Grey, scanner: Scanner) -> Candidates:
    """Search each band of a slab on its own. Spare rows and A-scans at the end are left out."""
    bands, columns, depth = slab.shape[0] // SIDE, slab.shape[1] // SIDE, slab.shape[2]
    if depth > DEEPEST:
        raise ScanError(
            f"the A-scans have {depth} voxels, and the limit is {DEEPEST}. Check the profile's axes."
        )
    maps = np.full((6, bands, columns), np.nan, np.float32)
    noise = np.full(bands, np.nan, np.float32)
    offset = np.full(SIDE * bands, np.nan, np.float32)
    shadows = np.zeros((SIDE * bands, columns if scanner.cover_glass else 0), np.int16)
    if bands and columns and depth >= _SHALLOWEST:
        # Numba would compile once more for an array that can be written.
        voxels = np.ascontiguousarray(slab).view()
        voxels.flags.writeable = False
        _search(voxels, lengths_of(scanner), scanner.cover_glass, maps, noise, offset, shadows)
    outer, inner, glass, peak, tissue, contrast = maps
    depths = np.full(bands, depth, np.float32)
    return Candidates(outer, inner, glass, peak, tissue, contrast, noise, depths, offset, shadows)


@kernel
def _search(
    slab: Grey,
    size: Lengths,
    has_glass: bool,
    maps: Map,
    noise: Map,
    offset: Map,
    shadows: Levels,
) -> None:
    columns, depth = maps.shape[2], slab.shape[2]
    line = 2 * size.half_line + 1
    states = (min(size.thickest - size.thinnest, depth) + 31) // 32 * 32
    profiles = np.empty((3, columns, depth), np.int16)
    sums, sharp, smooth = profiles[0], profiles[1], profiles[2]
    scores = np.empty((2, columns, states), np.int16)
    work = np.empty(states + 5 * line + 1, np.int16)
    picks = np.empty((3, columns), np.int64)
    first, glass, outer = picks[0], picks[1], picks[2]
    air = np.empty(columns, np.float32)
    levels = np.empty((3, columns), np.float32)
    paths = np.zeros((2, columns, contact.CHOICES), np.int64)
    merits = np.empty((columns, contact.CHOICES), np.float32)
    blocks = np.empty((2, _BLOCKS * _BLOCKS), np.float32)
    surface = np.empty(4 * size.surface + 1, np.int32)
    for band in range(maps.shape[1]):
        rows = slab[SIDE * band : SIDE * band + SIDE]
        sum_columns(rows, sums)
        for x in range(columns):
            smooth_along_z(sums[x], size.half_line, sharp[x])
        smooth_along_x(sharp, smooth)
        floor, deviation = _background(smooth, blocks)
        noise[band] = deviation / (line * ASCANS)

        for x in range(columns):
            first[x], glass[x] = outer_layer.first_line(smooth[x], deviation, size), -1
        on_glass = has_glass and follow_glass(first, size.surface // 2, glass)
        if on_glass:
            _pick_under_glass(smooth, glass, floor, deviation, size, paths, merits, air, outer)
        else:
            _pick_in_air(smooth, first, floor, deviation, size, air, outer)
        _mend(smooth, size, outer, first)
        for x in range(columns):
            inner_layer.edge_strength(smooth[x], first[x], size, work, scores[0, x])
        inner_layer.trace_thickness(scores[0], scores[1], size, first)
        inner_layer.place_edges(smooth, first, air, size, levels, maps[1, band], maps[5, band])

        for x in range(columns):
            if glass[x] >= 0:
                maps[2, band, x] = glass[x]
            if outer[x] < 0:
                maps[1, band, x] = np.nan
                continue
            column = smooth[x]
            maps[0, band, x] = outer_layer.exact_depth(sharp[x], outer[x], glass[x], air[x], size)
            maps[3, band, x] = (column[outer[x]] - air[x]) / (line * ASCANS)
            tissue = outer_layer.tissue_below(column, outer[x], size)
            maps[4, band, x] = (tissue - air[x]) / (line * ASCANS)
        _row_offsets(rows, outer, surface, offset[SIDE * band :])
        if on_glass:
            _part_from_glass(sharp, glass, air, size, levels, maps[0, band])
        if has_glass:
            _shadows(rows, glass, size, shadows[SIDE * band :])


@step
def _background(columns: Levels, blocks: Map) -> tuple[float, float]:
    """Return the level and the deviation of the dark parts of a band, from a grid of samples."""
    count, depth = columns.shape
    means, spreads = blocks[0], blocks[1]
    for index in range(len(means)):
        x, z = index * count // len(means), index % _BLOCKS * depth // _BLOCKS
        block = columns[x, z : z + depth // _BLOCKS]
        mean = np.float32(mean_between(block, 0, len(block)))
        squares = np.float32(0)
        for z in range(len(block)):
            squares += (np.float32(block[z]) - mean) * (np.float32(block[z]) - mean)
        means[index], spreads[index] = mean, np.sqrt(squares / len(block))
    return _lower_quartile(means), max(_lower_quartile(spreads), 1.0)


@step
def _lower_quartile(values: Map) -> float:
    best = np.float32(np.inf)
    for value in values:
        smaller = np.int32(0)
        for index in range(len(values)):
            smaller = np.int32(smaller + (values[index] <= value))
        if smaller > len(values) // 4:
            best = min(best, value)
    return float(best)


@step
def _pick_in_air(
    columns: Levels,
    first: Indices,
    floor: float,
    noise: float,
    size: Lengths,
    air: Map,
    outer: Indices,
) -> None:
    for x in range(len(columns)):
        air[x], outer[x] = floor, -1
        if first[x] >= 0:
            air[x] = outer_layer.air_above(columns[x], first[x], floor, noise, size)
            outer[x] = outer_layer.free_surface(columns[x], first[x], air[x], size)


@step
def _pick_under_glass(
    columns: Levels,
    glass: Indices,
    floor: float,
    noise: float,
    size: Lengths,
    paths: Indices,
    merits: Map,
    air: Map,
    outer: Indices,
) -> None:
    for x in range(len(columns)):
        column = columns[x]
        glass[x] = peak_between(column, glass[x] - size.half_line, glass[x] + size.half_line + 1)
        air[x] = outer_layer.air_above(column, glass[x], floor, noise, size)
        contact.list_choices(column, glass[x], air[x], noise, size, paths[0, x], merits[x])
    contact.best_path(paths[0], merits, size, paths[1], outer)


@step
def _part_from_glass(
    columns: Levels, glass: Indices, air: Map, size: Lengths, work: Map, outer: Map
) -> None:
    """Where skin and glass merge into one line, the skin is as far down as that line is too wide."""
    bottoms, widths = work[0], work[1]
    merged = 0
    for x in range(len(outer)):
        bottoms[x] = np.nan
        if outer[x] - glass[x] < size.surface:
            top, bottom = contact.line_edges(columns[x], glass[x], air[x], size)
            if bottom > outer[x]:
                bottoms[x], widths[merged] = bottom, bottom - top
                merged += 1
    sample = min(merged, 32)
    for index in range(sample):
        widths[index] = widths[index * merged // sample]
    half_width = min(_lower_quartile(widths[:sample]), size.surface) / 2
    for x in range(len(outer)):
        if bottoms[x] >= 0:
            outer[x] = max(bottoms[x] - half_width, 0.0)


@step
def _mend(columns: Levels, size: Lengths, outer: Indices, course: Indices) -> None:
    """Search again where a pick strays from its neighbours, whose median goes to `course`."""
    last = len(outer) - 1
    for x in range(len(outer)):
        a, b = outer[min(abs(x - 2), last)], outer[min(abs(x - 1), last)]
        c, d = outer[abs(last - abs(last - x - 1))], outer[min(abs(last - abs(last - x - 2)), last)]
        course[x] = median_of_five(a, b, c, d, outer[x])
    reach = size.surface // 2
    for x in range(len(outer)):
        if course[x] < 0:
            outer[x] = -1
        elif abs(outer[x] - course[x]) > size.valley or outer[x] < 0:
            outer[x] = peak_between(columns[x], course[x] - reach, course[x] + reach + 1)


@step
def _row_offsets(rows: Grey, outer: Indices, surface: Levels, out: Map) -> None:
    """Average each B-scan along its band's surface, and see where that peaks."""
    reach, depth = len(surface) // 2, rows.shape[2]
    for y in range(SIDE):
        for z in range(len(surface)):
            surface[z] = 0
        count = 0
        for column in range(len(outer)):
            if reach <= outer[column] < depth - reach:
                ascan = rows[y, SIDE * column + 1, outer[column] - reach :]
                for z in range(len(surface)):
                    surface[z] += ascan[z]
                count += 1
        if count:
            peak = 0
            for z in range(len(surface)):
                peak = z if surface[z] > surface[peak] else peak
            base = max(surface[0], surface[len(surface) - 1])
            level = (base + surface[peak]) / 2
            mass = moment = 0.0
            for z in range(len(surface)):
                excess = max(surface[z] - level, 0.0)
                mass, moment = mass + excess, moment + excess * z
            out[y] = moment / mass - reach


@step
def _shadows(rows: Grey, glass: Indices, size: Lengths, out: Levels) -> None:
    for y in range(SIDE):
        for column in range(len(glass)):
            start = max(glass[column] - size.surface, 0)
            total = np.int32(0)
            for x in range(SIDE * column, SIDE * column + SIDE):
                ascan = rows[y, x, start : start + size.thickest]
                for z in range(len(ascan)):
                    total = np.int32(total + ascan[z])
            out[y, column] = total * 32 // (SIDE * size.thickest)
