"""The loops that find both layers in each cell of a B-scan, and measure their brightness."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fsdist import compiling
from fsdist.oct.compiled import Grey, Indices, kernel
from fsdist.oct.filters import Map
from fsdist.oct.prefetching import CACHE_LINE, prefetch

_VECTOR = 32  # a loop over a multiple of this has no slow remainder
# A search packs a score and its place into one number, so that it needs no branch.
_PLACE_BITS = 16
_PLACE_MASK = 2**_PLACE_BITS - 1

Line = NDArray[np.uint16]  # holds the sum of 257 A-scans
Sums = NDArray[np.int32]

# These parts are so short that a call, or counting references to a slice, would cost as much.
_inlined = compiling.kernel(cache=False, forceinline=True, _nrt=False, no_cfunc_wrapper=True)


class Spans(NamedTuple):
    """Lengths along z: here in µm, and in voxels once scaled."""

    jump: int = 170  # how far a B-scan may lie from its row of candidates
    relief: int = 80  # how far a layer may lie from the guide
    peak: int = 10  # half the width of the outer layer's peak
    band: int = 30  # half the width of its whole reflection
    edge: int = 45  # what the inner layer's edge is judged over, on each side
    dermis: int = 80


@kernel
def measure_cells(
    slab: Grey,
    starts: Indices,
    width: int,
    shape: Map,
    offset: Map,
    thickness: Map,
    spans: Spans,
    on_glass: bool,
) -> Map:
    """Return the six maps of `Samples`. `shape` is NaN for a cell off the skin."""
    rows, _, depth = slab.shape
    maps = np.full((6, rows, len(starts)), np.nan, np.float32)
    above = spans.relief + 2 * spans.band
    below = spans.relief + max(spans.dermis, spans.edge) + 1
    thinnest = 2 * spans.band + spans.edge // 2
    room = max(above + thinnest + depth + below, 2 * spans.jump + 4 * spans.band + 1) + _VECTOR
    line, sums = np.empty(room, np.uint16), np.zeros(room + 1, np.int32)
    for y in range(rows):
        bscan = slab[y]
        moved = _locate_bscan(bscan, starts, shape[y], offset[y], spans, line, sums)
        next_bscan = np.intp(slab.ctypes.data) + (y + 1) * bscan.size
        for cell in range(len(starts)):
            if not 0 <= shape[y, cell] + moved < depth:
                continue
            top = int(shape[y, cell] + moved + 0.5) - above
            gap = max(thinnest, min(int(thickness[y, cell] + 0.5), depth))
            length, out = above + gap + below, maps[:, y, cell]
            # The processor cannot guess which part of each A-scan comes next, and would wait.
            for x in range(starts[cell], starts[cell] + width):
                for z in range(top, top + length + CACHE_LINE, CACHE_LINE):
                    prefetch(next_bscan + x * depth + z)
            _fetch(line, bscan, starts[cell], width, top, -(-length // _VECTOR) * _VECTOR)
            _accumulate(line, sums, length)
            _measure(line, sums, above, gap, width, spans, on_glass, out)
            out[0] += top - shape[y, cell]
            out[2] += top - shape[y, cell] - thickness[y, cell]
    return maps


@_inlined
def _measure(
    line: Line, sums: Sums, at: int, gap: int, width: int, spans: Spans, on_glass: bool, out: Map
) -> None:
    """Measure a cell whose layers should lie `at` and `gap` below, in the order of `Samples`."""
    outer = _find_outer(sums, at - spans.relief, at + min(spans.relief, gap // 2), spans, on_glass)
    clear = outer + spans.band
    inner = _find_inner(sums, clear, at + gap, spans)
    start = clear + spans.peak
    stop = max(min(inner - 2 * spans.peak, at + gap - spans.band), start + 2)
    middle = (start + stop) // 2
    out[0] = _centre(line, sums, outer, _mean(sums, start, stop), spans)
    out[1] = _mean(sums, outer - 3 * spans.band // 2, clear) / width
    out[2] = inner
    out[3] = _mean(sums, inner, inner + spans.dermis) / width
    out[4] = _mean(sums, start, middle) / width
    out[5] = _mean(sums, middle, stop) / width


@_inlined
def _locate_bscan(
    bscan: Grey,
    starts: Indices,
    shape: Map,
    offset: float,
    spans: Spans,
    line: Line,
    sums: Sums,
) -> float:
    """Flatten a B-scan, and return the offset at which its mean A-scan rises from the air."""
    band, before = spans.band, spans.jump + 3 * spans.band
    length = before + spans.jump + band + 1
    _clear(line, length)
    for cell in range(0, len(starts), 1 + len(starts) // 48):
        if np.isfinite(shape[cell]):
            _add(line, bscan, starts[cell], int(shape[cell] + offset + 0.5) - before, length)
    _accumulate(line, sums, length)
    best, found = 0.0, 0
    for jump in range(-spans.jump, spans.jump + 1):
        z = before + jump
        rise = _mean(sums, z - band, z + band + 1) - _mean(sums, z - 3 * band, z - band)
        rise *= 1 - 0.4 * abs(jump) / spans.jump
        if rise > best:
            best, found = rise, jump
    # The candidates are the better guide unless this B-scan has really moved away from them.
    return offset + found if 2 * abs(found) > band else offset


@_inlined
def _find_outer(sums: Sums, first: int, last: int, spans: Spans, on_glass: bool) -> int:
    """Return the brightest peak, or under a glass the deepest of the bright ones."""
    half = spans.peak
    starts, stops = sums[first - half :], sums[first + half + 1 :]
    winner = 0
    for z in range(last + 1 - first):
        winner = max(winner, (stops[z] - starts[z]) << _PLACE_BITS | z)
    best, found = winner >> _PLACE_BITS, first + (winner & _PLACE_MASK)
    if on_glass:
        tissue = _mean(sums, last, last + spans.band) * (2 * half + 1)
        drop = 0.5 * (best - tissue)
        for z in range(last, found + spans.band, -1):
            level = sums[z + half + 1] - sums[z - half]
            under = sums[z + spans.band + half + 1] - sums[z + spans.band - half]
            is_peak = level >= sums[z + half] - sums[z - half - 1]
            if is_peak and level > max(tissue, under) + drop:
                return z
    return found


@_inlined
def _centre(line: Line, sums: Sums, peak: int, tissue: float, spans: Spans) -> float:
    """Return the centroid of the outer layer's reflection, to a fraction of a voxel."""
    floor = int(0.7 * tissue + 0.3 * _mean(sums, peak - spans.peak, peak + spans.peak + 1))
    mass, moment = 1, 0
    around = line[peak - spans.band :]
    for z in range(2 * spans.band + 1):
        excess = max(around[z] - floor, 0)
        mass += excess
        moment += excess * (z - spans.band)
    return peak + moment / mass


@_inlined
def _find_inner(sums: Sums, clear: int, expected: int, spans: Spans) -> int:
    """Return the steepest rise near the guide, below the outer layer's reflection."""
    edge = spans.edge
    first = max(expected - spans.relief, clear + edge // 2)
    above, at, below = sums[first - edge :], sums[first:], sums[first + edge :]
    winner = max(expected - first, 0)
    for z in range(expected + spans.relief + 1 - first):
        nearness = 2 * spans.relief**2 - (first + z - expected) * (first + z - expected)
        winner = max(winner, (below[z] - 2 * at[z] + above[z]) * nearness << _PLACE_BITS | z)
    return first + (winner & _PLACE_MASK)


@kernel
def patch_profiles(
    slab: Grey,
    rows: Indices,
    starts: Indices,
    width: int,
    tops: Map,
    cells: int,
    length: int,
) -> Map:
    """Average the A-scans of each run of `cells` that lies on skin, aligned at the outer layer."""
    profiles = np.full((len(rows), max(1, len(starts) // cells), length), np.nan, np.float32)
    line = np.zeros(length, np.uint16)
    for index in range(len(rows)):
        for patch in range(profiles.shape[1]):
            _clear(line, length)
            count, deepest = 0, 0
            for cell in range(patch * cells, min((patch + 1) * cells, len(starts))):
                if np.isfinite(tops[index, cell]):
                    top = int(tops[index, cell] + 0.5)
                    count, deepest = count + width, max(deepest, top)
                    for x in range(starts[cell], starts[cell] + width):
                        _add(line, slab[rows[index]], x, top, length)
            if 2 * count > cells * width:
                for z in range(min(length, slab.shape[2] - deepest)):
                    profiles[index, patch, z] = line[z] / count
    return profiles


@_inlined
def _fetch(line: Line, bscan: Grey, first: int, width: int, top: int, length: int) -> None:
    """Put the sum of a cell's A-scans into `line`, the first two in one pass where they fit."""
    paired = width > 1 and 0 <= top <= bscan.shape[1] - length
    if paired:
        left, right = bscan[first, top:], bscan[first + 1, top:]
        for z in range(length):
            line[z] = left[z] + right[z]
    else:
        _clear(line, length)
    for x in range(first + 2 * paired, first + width):
        _add(line, bscan, x, top, length)


@_inlined
def _add(line: Line, bscan: Grey, x: int, top: int, length: int) -> None:
    """Add part of an A-scan to `line`. What lies outside the volume is dark."""
    first, stop = max(0, -top), min(length, bscan.shape[1] - top)
    # Unsigned indices need no check for wrapping, so the loop vectorises.
    for z in range(max(0, stop - first)):
        line[np.uintp(first + z)] += bscan[x, np.uintp(top + first + z)]


@_inlined
def _clear(line: Line, length: int) -> None:
    for z in range(length):
        line[z] = 0


@_inlined
def _accumulate(line: Line, sums: Sums, length: int) -> None:
    total = 0
    for z in range(length):
        total += line[z]
        sums[z + 1] = total


@_inlined
def _mean(sums: Sums, start: int, stop: int) -> float:
    return (sums[np.uintp(stop)] - sums[np.uintp(start)]) / (stop - start)
