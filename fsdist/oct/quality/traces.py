"""The slab step of the verdict: what single B-scans show, which a band of three averages away."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fsdist.oct.compiled import Curve, Indices, Map, lean_kernel, step
from fsdist.oct.layers.ascans import SIDE
from fsdist.oct.layers.candidates import Candidates
from fsdist.oct.prefetching import prefetch_span
from fsdist.oct.vectors import LANES, Vector, larger, load, smaller, spread, store, total
from fsdist.profile.scanner import Scanner

VALLEY_UM = 90  # the deepest air gap between a glass and the skin that touches it

_SURFACE_UM = 150  # holds the outer layer's reflection, in a valley and on a crest
_DERMIS_UM = 150  # the papillae, where the inner print is strongest
_TISSUE_UM = 500  # under the inner layer; a finger that shakes still has tissue there
_EVEN_UM = 480  # to either side: a ridge period
_SPECKLE_UM = 20  # A-scans so far apart have speckle of their own
_NO_SKIN = -3  # log-odds, under which a column is never taken for skin
_PROBES = 8  # whole A-scans kept from each band
_SAMPLED = 12  # columns of a band; with 32 voxels each, they give the speckle's change to 5%
_BLOCK = LANES  # voxels that are read at once
_RAMP = np.arange(_BLOCK, dtype=np.float32)


class Traces(NamedTuple):
    """Arrays whose first axis runs along y. Depths are in voxels, and levels as stored."""

    cues: Map  # (B-scan, 3, column): the surface's depth, its level, and the level of the dermis
    offset: Map  # (B-scan,): how much deeper its surface is than its band's
    air: Map  # the mean level just above the surface
    height: Map  # how far the surface's reflection rises above what is beside it
    tissue: Map  # the mean level under the inner layer
    renewal: Map  # (band,): near 1 if the speckle changes along both y and x, near 0 if not
    probes: np.ndarray  # (band, probe, z): A-scans at the columns `probe_columns`


@lru_cache
def probe_columns(columns: int) -> Indices:
    count = min(_PROBES, columns)
    return (2 * np.arange(count) + 1) * columns // (2 * max(count, 1))


def trace_bscans(
    slab: np.ndarray, found: Candidates, levels: np.ndarray, scanner: Scanner
) -> Traces:
    """Read each B-scan along its band's layers. `levels` has each band's black and white.

    The slab must be `readable`.
    """
    voxel, (bands, columns), depth = scanner.voxel_um, found.outer.shape, slab.shape[2]
    at_surface, at_dermis = _window(_SURFACE_UM / voxel.z), _window(_DERMIS_UM / voxel.z)
    apart = max(1, round(max(_SPECKLE_UM, 2 * voxel.y) / voxel.x))
    cues = np.full((SIDE * bands, 3, columns), np.nan, np.float32)
    offset, air, height, tissue = np.full((4, SIDE * bands), np.nan, np.float32)
    renewal = np.ones(bands, np.float32)
    if columns and depth > max(len(at_surface), len(at_dermis)):
        tops, unders = np.empty((2, bands, columns), np.int64)
        centres, surface = np.empty(bands, np.float32), np.zeros((len(cues), len(at_surface)), "f4")
        sizes = len(at_surface), len(at_dermis), depth, voxel.z, SIDE * voxel.x
        work = np.zeros((2, columns + 1)), tops, unders, centres
        _place(found.outer, found.inner, found.glass, found.outer_odds, *sizes, *work)
        limits = levels.astype(np.float32)
        _trace(slab, tops, unders, limits, at_surface, at_dermis, at_surface.copy(), cues, surface)
        _read_surfaces(surface, tops, centres, offset, air, height)
        # Within the beam's width, the speckle's change grows at most as the distance squared.
        nearer = min(1, 2 * voxel.y / (apart * voxel.x)) ** 2
        _sample(slab, unders, limits, int(_TISSUE_UM / voxel.z), apart, nearer, tissue, renewal)
    probes = slab[1 : SIDE * bands : SIDE, SIDE * probe_columns(columns) + 1]
    return Traces(cues, offset, air, height, tissue, renewal, probes)


@lru_cache
def _window(length: float) -> Map:
    """Return weights that average the middle `length` of a whole number of blocks."""
    size = _BLOCK * max(1, round(length / _BLOCK + 0.3))
    within = np.abs(np.arange(size) - (size - 1) / 2) < max(length / 2, 3)
    return (within / within.sum()).astype(np.float32)


@lean_kernel
def _place(
    outer: Map,
    inner: Map,
    glass: Map,
    odds: Map,
    surface: int,
    dermis: int,
    depth: int,
    voxel_um: float,
    column_um: float,
    sums: Curve,
    tops: Indices,
    unders: Indices,
    centres: Map,
) -> None:
    """Find where each column's two windows start, or -1, and where the outer layer is in them."""
    columns, reach = outer.shape[1], max(1, int(_EVEN_UM / column_um))
    for band in range(len(outer)):
        for x in range(columns):
            thickness = inner[band, x] - outer[band, x]
            known = thickness > 0 and odds[band, x] > _NO_SKIN
            sums[0, x + 1] = sums[0, x] + (thickness if known else 0)
            sums[1, x + 1] = sums[1, x] + known
        depths = count = 0.0
        for x in range(columns):
            tops[band, x] = unders[band, x] = -1
            at = outer[band, x]
            if not (odds[band, x] > _NO_SKIN and at == at):
                continue
            # A glass is a steadier guide than the skin on it, which merges with it and parts again.
            if (at - glass[band, x]) * voxel_um < VALLEY_UM:
                at = glass[band, x] + _SURFACE_UM / 6 / voxel_um
            tops[band, x] = max(0, min(int(at - surface / 2 + 0.5), depth - surface))
            depths, count = depths + at - tops[band, x], count + 1
            # With an even thickness, the inner layer's errors leave no pattern in its brightness.
            first, stop = max(x - reach, 0), min(x + reach + 1, columns)
            under = at + (sums[0, stop] - sums[0, first]) / max(sums[1, stop] - sums[1, first], 1)
            lead = (dermis - _DERMIS_UM / voxel_um) / 2
            unders[band, x] = max(0, min(int(under - lead + 0.5), depth - dermis - 1))
        centres[band] = depths / count if count else np.nan


@lean_kernel
def _read_surfaces(
    surface: Map, tops: Indices, centres: Map, offset: Map, air: Map, height: Map
) -> None:
    """Take each B-scan's sum of A-scans. Its surface is the centre of what is over half height."""
    for y in range(len(surface)):
        count, peak, least = 0, surface[y, 0], surface[y, 0]
        for x in range(tops.shape[1]):
            count += tops[y // SIDE, x] >= 0
        if not count:
            continue
        for z in range(surface.shape[1]):
            peak, least = max(peak, surface[y, z]), min(least, surface[y, z])
        half, mass, moment = (max(surface[y, 0], surface[y, -1]) + peak) / 2, 0.0, 0.0
        for z in range(surface.shape[1]):
            excess = max(surface[y, z] - half, 0) + 1e-20
            mass, moment = mass + excess, moment + excess * z
        offset[y] = moment / mass - centres[y // SIDE]
        air[y], height[y] = surface[y, 0] / count, (peak - least) / count


@step
def _levels(slab: np.ndarray, at: int, black: Vector, white: Vector) -> Vector:
    """Read a block. A faulty A-scan is left out by the median of three, and NaN counts as black."""
    a, b = larger(load(slab, at), black), larger(load(slab, at + slab.shape[2]), black)
    c = larger(load(slab, at + 2 * slab.shape[2]), black)
    return smaller(larger(smaller(a, b), smaller(larger(a, b), c)), white)


@lean_kernel
def _trace(
    slab: np.ndarray,
    tops: Indices,
    unders: Indices,
    levels: Map,
    at_surface: Map,
    at_dermis: Map,
    line: Map,
    cues: Map,
    surface: Map,
) -> None:
    _, width, depth = slab.shape
    zero = spread(0)
    # The B-scans that were searched last may still be in the processor's cache.
    for y in range(len(cues) - 1, -1, -1):
        band = y // SIDE
        black, white = spread(levels[band, 0]), spread(levels[band, 1])
        scale = spread(1) / (white - black)
        for column in range(tops.shape[1]):
            if tops[band, column] < 0:
                continue
            first = (y * width + SIDE * column) * depth
            top, under = first + tops[band, column], first + unders[band, column]
            # The processor cannot guess which part of each A-scan comes next, and would wait.
            for x in range(SIDE):
                prefetch_span(slab, top + (x - width) * depth, len(at_surface))
                prefetch_span(slab, under + (x - width) * depth, len(at_dermis))
            masses = moments = lights = dermis = zero
            for z in range(0, len(at_surface), _BLOCK):
                level, summed = _levels(slab, top + z, black, white), y * len(line) + z
                store(line, z, level)
                store(surface, summed, load(surface, summed) + level)
                lights = lights + level * load(at_surface, z)
            light = total(lights)
            # Only what rises above the mean counts, or the window would draw the centre to its own.
            for z in range(0, len(at_surface), _BLOCK):
                excess = larger(load(line, z) - spread(light), zero) * scale
                weight = excess * excess * load(at_surface, z)
                masses, moments = masses + weight, moments + weight * (load(_RAMP, 0) + spread(z))
            for z in range(0, len(at_dermis), _BLOCK):
                dermis = dermis + _levels(slab, under + z, black, white) * load(at_dermis, z)
            mass = total(masses)
            centre = total(moments) / mass if mass else len(line) / 2
            cues[y, 0, column] = tops[band, column] + centre
            cues[y, 1, column], cues[y, 2, column] = light, total(dermis)


@lean_kernel
def _sample(
    slab: np.ndarray,
    unders: Indices,
    levels: Map,
    reach: int,
    apart: int,
    nearer: float,
    tissue: Map,
    renewal: Map,
) -> None:
    """Find the tissue's level, and compare the speckle's change along y with that along x."""
    _, width, depth = slab.shape
    columns = unders.shape[1]
    for band in range(len(unders)):
        black, white = spread(levels[band, 0]), spread(levels[band, 1])
        for y in range(SIDE * band, SIDE * band + SIDE):
            sums, count = spread(0), 0
            for column in range(0, columns, 1 + columns // _SAMPLED):
                under = unders[band, column]
                if under < 0:
                    continue
                at = (y * width + SIDE * column) * depth + under
                for x in range(SIDE):
                    prefetch_span(slab, at + (2 * width + x) * depth, reach + _BLOCK)
                for z in range(0, min(reach, depth - under - _BLOCK), _BLOCK):
                    sums, count = sums + _levels(slab, at + z, black, white), count + _BLOCK
            tissue[y] = total(sums) / count

        shares, votes = 0.5, 1  # one vote for a moving scan, where little can be seen
        for column in range(0, min(columns, (width - apart) // SIDE), 1 + columns // _SAMPLED):
            if unders[band, column] < 0:
                continue
            at = (SIDE * band * width + SIDE * column) * depth + unders[band, column]
            prefetch_span(slab, at + (SIDE * width + apart) * depth, _BLOCK)
            in_y = max(_change(slab, at, width * depth), _change(slab, at, 2 * width * depth))
            in_all = in_y + _change(slab, at, apart * depth)
            if 0 < in_all < np.inf:
                shares, votes = shares + float(in_y / in_all), votes + 1
        ratio = shares / (votes - shares)
        renewal[band] = min(ratio / nearer, 2 / ratio)


@step
def _change(slab: np.ndarray, at: int, apart: int) -> np.float32:
    """Compare two A-scans by their steps along z, which hold the speckle and little of the skin."""
    change = (
        load(slab, at + 1) - load(slab, at) - load(slab, at + apart + 1) + load(slab, at + apart)
    )
    return total(larger(change, spread(0) - change))
