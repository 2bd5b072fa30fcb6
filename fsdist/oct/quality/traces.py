"""The slab step of the verdict: what single B-scans show, which a band of three averages away."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fsdist.oct.compiled import Indices, Map, Mask, kernel, step
from fsdist.oct.layers.ascans import SIDE
from fsdist.oct.layers.candidates import Candidates
from fsdist.oct.prefetching import prefetch
from fsdist.profile.scanner import Scanner

VALLEY_UM = 90  # the deepest air gap between a glass and the skin that touches it

_SURFACE_UM = 150  # holds the outer layer's reflection, in a valley and on a crest
_DERMIS_UM = 150  # the papillae, where the inner print is strongest
_TISSUE_UM = 500  # under the inner layer; a finger that shakes still has tissue there
_USUAL_THICKNESS_UM = 200  # where to look for tissue if there is no inner layer
_EVEN_UM = 480  # to either side: a ridge period
_SPECKLE_UM = 20  # A-scans so far apart have speckle of their own
_PROBES = 8  # whole A-scans kept from each band
_SAMPLED = 12  # columns of a band; with 32 voxels each, they give the speckle's change to 5%
_BLOCK = 32  # voxels; loops of a fixed length have no slow remainder


class Traces(NamedTuple):
    """Arrays whose first axis runs along y. Depths are in voxels, and levels as stored."""

    cues: Map  # (B-scan, 3, column): the surface's depth, its level, and the level of the dermis
    surface: Map  # (B-scan, z): the mean A-scan around the band's outer layer
    tissue: Map  # (B-scan,): the mean level under the inner layer
    centre: Map  # (band,): where in `surface` the band's outer layer lies
    renewal: Map  # (band,): near 1 if the speckle changes along both y and x, near 0 if not
    probes: np.ndarray  # (band, probe, z): A-scans at the columns `probe_columns`


def probe_columns(columns: int) -> Indices:
    count = min(_PROBES, columns)
    return (2 * np.arange(count) + 1) * columns // (2 * max(count, 1))


def trace_bscans(slab: np.ndarray, found: Candidates, levels: Map, scanner: Scanner) -> Traces:
    """Read each B-scan along its band's layers. `levels` has each band's black and white."""
    voxel, (bands, columns), depth = scanner.voxel_um, found.outer.shape, slab.shape[2]
    at_surface, at_dermis = _window(_SURFACE_UM / voxel.z), _window(_DERMIS_UM / voxel.z)
    apart = max(1, round(max(_SPECKLE_UM, 2 * voxel.y) / voxel.x))
    cues = np.full((SIDE * bands, 3, columns), np.nan, np.float32)
    surface = np.zeros((SIDE * bands, len(at_surface)), np.float32)
    tissue, along_y = np.full(SIDE * bands, np.nan, np.float32), np.full(bands, 0.5, np.float32)

    # A glass is a steadier guide than the skin on it, which merges with it and parts again.
    on_glass = found.outer - found.glass < VALLEY_UM / voxel.z
    outer = np.where(on_glass, found.glass + _SURFACE_UM / 6 / voxel.z, found.outer)
    seen = outer == outer
    tops = _starts(outer - len(at_surface) / 2, depth - len(at_surface))
    if seen.any() and depth > max(len(at_surface), len(at_dermis)):
        inner = outer + _even_thickness(found.inner - outer, scanner)
        lead = (len(at_dermis) - _DERMIS_UM / voxel.z) / 2
        unders = _starts(inner - lead, depth - len(at_dermis) - 1)
        # Numba would compile once more for an array that can be written.
        voxels, limits = np.ascontiguousarray(slab).view(), levels.astype(np.float32)
        voxels.flags.writeable = False
        _trace(voxels, seen, tops, unders, limits, at_surface, at_dermis, cues, surface)
        _sample(voxels, seen, unders, limits, int(_TISSUE_UM / voxel.z), apart, tissue, along_y)

    count = np.where(seen.any(axis=1), seen.sum(axis=1, dtype=np.float32), np.float32(np.nan))
    ratio = along_y / (1 - along_y)
    # Within the beam's width, the change grows with the distance, at most as its square.
    nearer = min(1, 2 * voxel.y / (apart * voxel.x)) ** 2
    return Traces(
        cues,
        surface / count.repeat(SIDE)[:, None],
        tissue,
        np.where(seen, outer - tops, 0).sum(axis=1, dtype=np.float32) / count,
        np.minimum(ratio / nearer, 2 / ratio),
        slab[1 : SIDE * bands : SIDE, SIDE * probe_columns(columns) + 1],
    )


def _starts(depths: Map, last: int) -> Indices:
    return np.fmax(np.fmin(depths + 0.5, last), 0).astype(np.int64)


def _even_thickness(thickness: Map, scanner: Scanner) -> Map:
    """Smooth along x, so that the inner layer's own errors leave no pattern in its brightness."""
    reach = max(1, round(_EVEN_UM / (SIDE * scanner.voxel_um.x)))
    known, x = thickness == thickness, np.arange(thickness.shape[1])
    sums = np.stack([np.where(known, thickness, 0), known]).cumsum(axis=2, dtype=np.float32)
    total, count = sums[..., np.minimum(x + reach, x[-1])] - sums[..., np.maximum(x - reach, 0)]
    return np.where(count, total / np.maximum(count, 1), _USUAL_THICKNESS_UM / scanner.voxel_um.z)


@lru_cache
def _window(length: float) -> Map:
    """Return weights that average the middle `length` of a whole number of blocks."""
    size = _BLOCK * max(1, round(length / _BLOCK + 0.3))
    within = np.abs(np.arange(size) - (size - 1) / 2) < max(length / 2, 3)
    return (within / within.sum()).astype(np.float32)


@step
def _level(voxels: np.ndarray, at: np.uintp, ascan: np.uintp, black: float, white: float) -> float:
    """Leave out a faulty A-scan by the median of three, and NaN by the comparisons."""
    a, b, c = voxels[at], voxels[at + ascan], voxels[at + ascan + ascan]
    value: float = np.float32(max(min(a, b), min(max(a, b), c)))  # type: ignore[assignment]
    return (value if value < white else white) if value > black else black


@kernel
def _trace(
    slab: np.ndarray,
    seen: Mask,
    tops: Indices,
    unders: Indices,
    levels: Map,
    at_surface: Map,
    at_dermis: Map,
    cues: Map,
    surface: Map,
) -> None:
    voxels, ascan, size = slab.reshape(-1), np.uintp(slab.shape[2]), slab.itemsize
    line = np.empty(len(at_surface), np.float32)
    for y in range(len(cues)):
        band = y // SIDE
        black, white = levels[band, 0], levels[band, 1]
        scale = np.float32(1) / (white - black)
        for column in range(seen.shape[1]):
            if not seen[band, column]:
                continue
            first = (y * slab.shape[1] + SIDE * column) * slab.shape[2]
            top, under = (
                np.uintp(first + tops[band, column]),
                np.uintp(first + unders[band, column]),
            )
            # The processor cannot guess which part of each A-scan comes next, and would wait.
            for x in range(slab.shape[1], slab.shape[1] + SIDE):
                for start, length in ((top, len(at_surface)), (under, len(at_dermis))):
                    at = np.intp(slab.ctypes.data) + (x * slab.shape[2] + np.intp(start)) * size
                    prefetch(at)
                    prefetch(at + length * size - 1)
            mass = moment = light = dermis = np.float32(0)
            for block in range(0, len(at_surface), _BLOCK):
                for within in range(_BLOCK):
                    z = np.uintp(block + within)
                    line[z] = _level(voxels, top + z, ascan, black, white)
                    surface[y, z] += line[z]
                    light += line[z] * at_surface[z]
            # Only what rises above the mean counts, or the window would draw the centre to its own.
            for block in range(0, len(at_surface), _BLOCK):
                for within in range(_BLOCK):
                    z = np.uintp(block + within)
                    excess = max(line[z] - light, np.float32(0)) * scale
                    mass += excess * excess * at_surface[z]
                    moment += excess * excess * at_surface[z] * np.float32(np.int32(z))
            for block in range(0, len(at_dermis), _BLOCK):
                for within in range(_BLOCK):
                    z = np.uintp(block + within)
                    dermis += _level(voxels, under + z, ascan, black, white) * at_dermis[z]
            cues[y, 0, column] = tops[band, column] + (moment / mass if mass else len(line) / 2)
            cues[y, 1, column], cues[y, 2, column] = light, dermis


@kernel
def _sample(
    slab: np.ndarray,
    seen: Mask,
    unders: Indices,
    levels: Map,
    reach: int,
    apart: int,
    tissue: Map,
    along_y: Map,
) -> None:
    """Find the tissue's level, and the share of the speckle's change that lies along y."""
    _, width, depth = slab.shape
    voxels, ascan, columns = slab.reshape(-1), np.uintp(depth), seen.shape[1]
    for band in range(len(seen)):
        black, white = levels[band, 0], levels[band, 1]
        for row in range(SIDE):
            total = count = np.float32(0)
            for column in range(0, columns, 1 + columns // _SAMPLED):
                under = unders[band, column]
                at = np.uintp(((SIDE * band + row) * width + SIDE * column) * depth + under)
                for block in range(
                    0, seen[band, column] * min(reach, depth - under - _BLOCK), _BLOCK
                ):
                    for within in range(_BLOCK):
                        total += _level(voxels, at + np.uintp(block + within), ascan, black, white)
                    count += np.float32(_BLOCK)
            tissue[SIDE * band + row] = total / count

        shares, votes = 0.5, 1  # one vote for a moving scan, where little can be seen
        for column in range(0, min(columns, (width - apart) // SIDE), 1 + columns // _SAMPLED):
            at = np.uintp((SIDE * band * width + SIDE * column) * depth + unders[band, column])
            to_next = _change(voxels, at, np.uintp(width * depth))
            in_y = max(to_next, _change(voxels, at, np.uintp(2 * width * depth)))
            in_all = in_y + _change(voxels, at, np.uintp(apart * depth))
            if seen[band, column] and 0 < in_all < np.inf:
                shares, votes = shares + in_y / in_all, votes + 1
        along_y[band] = shares / votes


@step
def _change(voxels: np.ndarray, at: np.uintp, apart: np.uintp) -> np.float32:
    """Compare two A-scans by their steps along z, which hold the speckle and little of the skin."""
    change = np.float32(0)
    for within in range(_BLOCK):
        here, deeper = at + np.uintp(within), at + np.uintp(within + 1)
        own = np.float32(voxels[deeper]) - np.float32(voxels[here])
        change += abs(own - np.float32(voxels[deeper + apart]) + np.float32(voxels[here + apart]))
    return change
