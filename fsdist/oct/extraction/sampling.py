"""The slab step: voxels to a few numbers for each cell of neighbouring A-scans.

Each B-scan is sampled on its own, so the result does not depend on how a volume is cut, and a
finger that jumps between two B-scans is not blurred.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fsdist import compiling
from fsdist.oct.ascans import SIDE
from fsdist.oct.compiled import Grey, Indices, kernel
from fsdist.oct.extraction.filters import Map, Taps, filtered, taps_at
from fsdist.oct.extraction.guide import Guide
from fsdist.profile.scanner import Scanner

CELL_UM = 32  # narrower than a sweat duct, and than a pixel at 500 ppi
PROFILE_UM = 1300  # deep enough for thick skin under a thick film
PATCH_UM = 400
PROFILES_IN_A_PATCH = 3

_WIDEST_CELL = 16
_RUN = 16
_VECTOR = 32  # a loop over a multiple of this has no slow remainder
# A search packs a score and its place into one number, so that it needs no branch.
_PLACE_BITS = 16
_PLACE_MASK = 2**_PLACE_BITS - 1

Line = NDArray[np.uint16]  # holds the sum of 257 A-scans
Sums = NDArray[np.int32]

# These parts are so short that a call, or counting references to a slice, would cost as much.
_inlined = compiling.kernel(cache=False, forceinline=True, _nrt=False, no_cfunc_wrapper=True)


class Samples(NamedTuple):
    """Maps of B-scans by cells, NaN off the skin. Depths are voxels below the guide's shape."""

    outer_depth: Map
    outer_brightness: Map
    inner_depth: Map
    inner_brightness: Map
    upper_epidermis: Map  # mean brightness
    lower_epidermis: Map
    profiles: Map  # (some B-scans, patch, z): mean brightness from just above the outer layer


class Spans(NamedTuple):
    """Lengths along z: here in µm, and in voxels once scaled."""

    jump: int = 170  # how far a B-scan may lie from its row of candidates
    relief: int = 80  # how far a layer may lie from the guide
    peak: int = 10  # half the width of the outer layer's peak
    band: int = 30  # half the width of its whole reflection
    edge: int = 45  # what the inner layer's edge is judged over, on each side
    dermis: int = 80


def spans_in_voxels(scanner: Scanner) -> Spans:
    return Spans(*(max(1, round(um / scanner.voxel_um.z)) for um in Spans()))


def cell_starts(columns: int, scanner: Scanner) -> tuple[Indices, int]:
    """Return the first A-scan of each cell, and the cells' width. They cover every A-scan."""
    width = min(columns, _WIDEST_CELL, max(1, round(CELL_UM / scanner.voxel_um.x)))
    return np.linspace(0, columns - width, -(-columns // width)).round().astype(np.intp), width


def sample_slab(slab: Grey, first_row: int, guide: Guide, scanner: Scanner) -> Samples:
    """Sample the B-scans from `first_row` on, which have the grey scale of the detector."""
    voxel = scanner.voxel_um
    starts, width = cell_starts(slab.shape[1], scanner)
    rows = np.arange(first_row, first_row + len(slab))
    along_y = _from_grid(rows, guide.shape.shape[0])
    along_x = _from_grid(starts + (width - 1) / 2, guide.shape.shape[1])
    shape, thickness, skin = (
        filtered(each, along_y, along_x) for each in (guide.shape, guide.thickness, guide.skin)
    )
    shape[skin < 0.5] = np.nan
    offset = guide.offset[np.minimum(rows // SIDE, len(guide.offset) - 1)]

    slab, spans = np.ascontiguousarray(slab).view(), spans_in_voxels(scanner)
    slab.flags.writeable = False  # one compiled version serves both kinds of array
    maps = _sample(slab, starts, width, shape, offset, thickness, spans, scanner.cover_glass)
    profiled = np.flatnonzero(rows % max(1, round(PATCH_UM / PROFILES_IN_A_PATCH / voxel.y)) == 0)
    tops = maps[0, profiled] + shape[profiled] - 2 * spans.band
    cells = min(_RUN, max(1, round(PATCH_UM / voxel.x / width)))
    length = min(round(PROFILE_UM / voxel.z), slab.shape[2])
    return Samples._make([*maps, _profiles(slab, profiled, starts, width, tops, cells, length)])


def join_samples(parts: Sequence[Samples]) -> Samples:
    if len(parts) == 1:
        return parts[0]
    return Samples(*(np.concatenate(each) for each in zip(*parts, strict=True)))


def _from_grid(voxels: np.ndarray, length: int) -> Taps:
    return taps_at((voxels - SIDE // 2) / SIDE, length)


@kernel
def _sample(
    slab: Grey,
    starts: Indices,
    width: int,
    shape: Map,
    offset: Map,
    thickness: Map,
    spans: Spans,
    on_glass: bool,
) -> Map:
    rows, _, depth = slab.shape
    maps = np.full((6, rows, len(starts)), np.nan, np.float32)
    above = spans.relief + 2 * spans.band
    below = spans.relief + max(spans.dermis, spans.edge) + 1
    thinnest = 2 * spans.band + spans.edge // 2
    room = max(above + thinnest + depth + below, 2 * spans.jump + 4 * spans.band + 1) + _VECTOR
    lines, sums = np.empty((_RUN, room), np.uint16), np.zeros(room + 1, np.int32)
    tops, gaps = np.empty(_RUN, np.int64), np.empty(_RUN, np.int64)
    for y in range(rows):
        bscan = slab[y]
        moved = _locate_bscan(bscan, starts, shape[y], offset[y], spans, lines[0], sums)
        for run in range(0, len(starts), _RUN):
            count = min(_RUN, len(starts) - run)
            # Fetching a run of cells before measuring any lets the waits for memory overlap.
            for index in range(count):
                cell, gaps[index] = run + index, 0
                if 0 <= shape[y, cell] + moved < depth:
                    tops[index] = int(shape[y, cell] + moved + 0.5) - above
                    gaps[index] = max(thinnest, min(int(thickness[y, cell] + 0.5), depth))
                    length = (above + gaps[index] + below + _VECTOR - 1) // _VECTOR * _VECTOR
                    _fetch(lines[index], bscan, starts[cell], width, tops[index], length)
            for index in range(count):
                if gaps[index]:
                    cell, out = run + index, maps[:, y, run + index]
                    _accumulate(lines[index], sums, above + gaps[index] + below)
                    _measure(lines[index], sums, above, gaps[index], width, spans, on_glass, out)
                    out[0] += tops[index] - shape[y, cell]
                    out[2] += tops[index] - shape[y, cell] - thickness[y, cell]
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
def _profiles(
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
