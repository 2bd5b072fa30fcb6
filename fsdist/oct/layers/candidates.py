"""Candidate points for both layers in each 3x3 column: the only pass over the voxels."""

from typing import NamedTuple

import numpy as np

from fsdist.errors import ScanError
from fsdist.oct.compiled import Grey, Levels, Map, kernel
from fsdist.oct.layers import ascans, bscans, contact
from fsdist.oct.layers import inner as inner_layer
from fsdist.oct.layers import outer as outer_layer
from fsdist.oct.layers.ascans import ASCANS, SIDE
from fsdist.oct.layers.background import SAMPLES, background
from fsdist.oct.layers.glass import follow_glass
from fsdist.oct.layers.lengths import Lengths, lengths_of
from fsdist.profile.scanner import Scanner

DEEPEST = 30_000  # voxels; depths are packed into 16 bits
_SHALLOWEST = 32


class Candidates(NamedTuple):
    """What each band of three B-scans shows. Depths are in voxels, levels in grey above air."""

    outer: Map  # (band, column), as are the next five; NaN where nothing reflects
    inner: Map
    glass: Map
    peak: Map  # the level of the outer layer
    tissue: Map  # the level of the brightest stretch under it
    contrast: Map
    noise: Map  # (band,)
    offset: Map  # (B-scan,); how much deeper its surface is than its band's
    shadows: Levels  # (B-scan, column) with a glass, else no columns; the light from the skin
    valleys: Levels  # the same; how far the skin is from the glass, on a scale of its own


def find_candidates(slab: Grey, scanner: Scanner) -> Candidates:
    """Search each band of a slab on its own. Spare rows and A-scans at the end are left out."""
    bands, columns, depth = slab.shape[0] // SIDE, slab.shape[1] // SIDE, slab.shape[2]
    if depth > DEEPEST:
        raise ScanError(
            f"A-scans of {depth} voxels are past the limit of {DEEPEST}. Check the profile's axes."
        )
    outer, inner, glass, peak, tissue, contrast = np.full((6, bands, columns), np.nan, np.float32)
    found = Candidates(
        outer,
        inner,
        glass,
        peak,
        tissue,
        contrast,
        noise=np.full(bands, np.nan, np.float32),
        offset=np.full(SIDE * bands, np.nan, np.float32),
        shadows=np.zeros((SIDE * bands, columns if scanner.cover_glass else 0), np.int16),
        valleys=np.zeros((SIDE * bands, columns if scanner.cover_glass else 0), np.int16),
    )
    if bands and columns and depth >= _SHALLOWEST:
        # Numba would compile once more for an array that can be written.
        voxels = np.ascontiguousarray(slab).view()
        voxels.flags.writeable = False
        _search(voxels, lengths_of(scanner), scanner.cover_glass, found)
    return found


@kernel
def _search(slab: Grey, size: Lengths, has_glass: bool, found: Candidates) -> None:
    columns, depth = found.outer.shape[1], slab.shape[2]
    line = 2 * size.half_line + 1
    to_grey = 1 / (line * ASCANS)
    # Lengths that are multiples of 32 leave the vector loops no remainder.
    thicknesses = (min(size.thickest - size.thinnest, depth) + 31) // 32 * 32
    profiles = np.empty((3, columns, depth), np.int16)
    edges = np.empty((2, columns, thicknesses), np.int16)
    flattened = np.empty(thicknesses + 5 * line + 1, np.int16)
    picks = np.empty((3, columns), np.int64)
    paths = np.zeros((2, columns, contact.CHOICES), np.int64)
    merits = np.empty((columns, contact.CHOICES), np.float32)
    work = np.empty((4, max(columns, SAMPLES)), np.float32)
    surface = np.empty((4 * size.surface + 15) // 16 * 16, np.float32)
    sums, sharp, smooth, air = profiles[0], profiles[1], profiles[2], work[3]
    course, glass, outer = picks[0], picks[1], picks[2]

    for y in range(len(found.outer)):
        band = slab[SIDE * y : SIDE * y + SIDE]
        ascans.sum_columns(band, sums)
        for x in range(columns):
            ascans.smooth_along_z(sums[x], size.half_line, sharp[x])
        ascans.smooth_along_x(sharp, smooth)
        floor, noise = background(smooth, work)
        found.noise[y] = noise * to_grey

        for x in range(columns):
            course[x], glass[x] = outer_layer.first_line(smooth[x], floor, noise, size), -1
        on_glass = has_glass and follow_glass(course, size.surface // 2, glass)
        if on_glass:
            contact.pick_under_glass(smooth, glass, floor, noise, size, paths, merits, air, outer)
        else:
            outer_layer.pick_in_air(smooth, course, floor, size, air, outer)
        outer_layer.mend_strays(smooth, size, outer, course)

        for x in range(columns):
            inner_layer.edge_strength(smooth[x], course[x], size, flattened, edges[0, x])
        inner_layer.trace_thickness(edges[0], edges[1], size, course)
        inner_layer.place_edges(smooth, course, air, size, work, found.inner[y], found.contrast[y])

        for x in range(columns):
            found.glass[y, x] = glass[x] if on_glass else np.nan
            if outer[x] >= 0:
                tissue = outer_layer.tissue_below(smooth[x], outer[x], size)
                found.outer[y, x] = outer_layer.exact_depth(
                    sharp[x], outer[x], glass[x], air[x], size
                )
                found.peak[y, x] = (smooth[x, outer[x]] - air[x]) * to_grey
                found.tissue[y, x] = (tissue - air[x]) * to_grey
        if on_glass:
            contact.part_from_glass(sharp, glass, air, size, work, found.outer[y])
            bscans.shadows_under_glass(band, glass, size, found.shadows[SIDE * y :])
            bscans.valleys_under_glass(band, glass, size, found.valleys[SIDE * y :])
        bscans.offsets_along_z(band, outer, found.outer[y], surface, found.offset[SIDE * y :])
