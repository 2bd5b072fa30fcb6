"""The most likely course of a layer along x (Viterbi)."""

import numpy as np

from fsdist.oct.compiled import Map, ordered_kernel, uint
from fsdist.oct.layers.scratch import scratch

STEP_COST = 0.3  # in log-odds for each cell of depth: a flank moves three from cell to cell
_VETO = 8.0  # the most that one A-scan can say against a depth; it may be saturated or dead
_DOUBLINGS = 4  # steps of 1, 2, 4 and 8 cells add up to a slope of 1.5; steeper skin is not seen


def best_paths(odds: Map) -> tuple[Map, Map]:
    """Return each band's path through log-odds (x, z, band), in cells, and the odds along it."""
    count, depth, bands = odds.shape
    reach = 2**_DOUBLINGS * bands
    totals = scratch("totals", (count, depth * bands))
    work = np.full((2, depth * bands + 2 * reach), -1e9, np.float32)
    path, along = np.zeros((2, count, bands), np.float32)
    _trace(odds, totals, work, path, along)
    return path, along


@ordered_kernel
def _trace(odds: Map, totals: Map, work: Map, path: Map, along: Map) -> None:
    count, depth, bands = odds.shape
    cells, reach = depth * bands, 2**_DOUBLINGS * bands
    for x in range(count):
        best = along[x]  # 0 at first, which is the odds of no layer
        for z in range(depth):
            for band in range(bands):
                best[band] = max(best[band], odds[x, z, band])
        for z in range(depth):
            row = totals[x, z * bands :]
            for band in range(bands):
                row[band] = max(odds[x, z, band], best[band] - np.float32(_VETO))

    for x in range(1, count):
        for cell in range(cells):
            work[0, uint(reach + cell)] = totals[x - 1, cell]
        for doubling in range(_DOUBLINGS):
            old, new = work[doubling % 2], work[1 - doubling % 2]
            apart, cost = bands << doubling, np.float32(STEP_COST * (1 << doubling))
            for cell in range(reach, reach + cells):
                moved = max(old[uint(cell - apart)], old[uint(cell + apart)]) - cost
                new[uint(cell)] = max(old[uint(cell)], moved)
        for cell in range(cells):
            totals[x, cell] += work[_DOUBLINGS % 2, uint(reach + cell)]

    for band in range(bands):
        z, farthest, cost = 0, depth, np.float32(0)
        for x in range(count - 1, -1, -1):
            after, most = z, np.float32(-1e9)
            for other in range(max(after - farthest, 0), min(after + farthest + 1, depth)):
                total = totals[x, uint(other * bands + band)] - cost * abs(other - after)
                if total > most:
                    z, most = other, total
            farthest, cost = 2**_DOUBLINGS - 1, np.float32(STEP_COST)
            # A layer between two cells shares its odds out between them.
            here = odds[x, z, band]
            above = np.exp(min(odds[x, z - 1, band] - here, _VETO)) if z else 0.0
            below = np.exp(min(odds[x, z + 1, band] - here, _VETO)) if z + 1 < depth else 0.0
            path[x, band] = z + (below - above) / (1 + above + below)
            along[x, band] = here + np.log(1 + above + below)
