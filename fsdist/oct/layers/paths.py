"""The most likely course of a layer along x (Viterbi)."""

import numpy as np

from fsdist.oct.compiled import Map, ordered_kernel
from fsdist.oct.layers.scratch import scratch
from fsdist.oct.vectors import LANES, if_over, larger, load, spread, store

STEP_COST = 0.3  # in log-odds for each cell of depth: a flank moves three from cell to cell
_VETO = 8.0  # the most that one A-scan can say against a depth; it may be saturated or dead
_DOUBLINGS = 4  # steps of 1, 2, 4 and 8 cells add up to a slope of 1.5; steeper skin is not seen
_STEEPEST = 2**_DOUBLINGS - 1
_NONE = -80  # log-odds that add nothing, and whose exponential is still a normal float


def best_paths(odds: Map) -> tuple[Map, Map]:
    """Return each band's path through log-odds (x, z, band), in cells, and the odds along it."""
    count, depth, bands = odds.shape
    roomy = scratch("odds with room", odds.shape)  # the last vector of bands runs past the end
    roomy[:] = odds
    work = scratch("steps", (2, depth + 2 * _STEEPEST, LANES))
    work.fill(-1e9)
    found = np.empty((4, count, bands + LANES), np.float32)
    _trace(roomy, scratch("totals", (count, depth, LANES)), work, found)
    z, here = found[:2, :, :bands]
    # A layer between two cells shares its odds out between them.
    above, below = np.exp(np.minimum(np.maximum(found[2:, :, :bands] - here, _NONE), _VETO))
    shared = 1 + above + below
    return z + (below - above) / shared, here + np.log(shared)


@ordered_kernel
def _trace(odds: Map, totals: Map, work: Map, found: Map) -> None:
    """Find each path's cell, and the odds in it, above it and below it."""
    count, depth, bands = odds.shape
    cells, half, top = depth * LANES, work.size // 2, _STEEPEST * LANES
    zero, never = spread(0), spread(-1e9)
    for band in range(0, bands, LANES):
        for x in range(count):
            first, best = x * depth * bands + band, zero  # 0 is the odds of no layer
            for z in range(depth):
                best = larger(best, load(odds, first + z * bands))
            for doubling in range(_DOUBLINGS if x else 0):
                old, new = top + doubling % 2 * half, top + (1 - doubling % 2) * half
                apart, cost = LANES << doubling, spread(STEP_COST * (1 << doubling))
                for at in range(0, cells, LANES):
                    moved = larger(load(work, old + at - apart), load(work, old + at + apart))
                    store(work, new + at, larger(load(work, old + at), moved - cost))
            for z in range(depth):
                before = load(work, top + _DOUBLINGS % 2 * half + z * LANES) if x else zero
                total = before + larger(load(odds, first + z * bands), best - spread(_VETO))
                store(work, top + z * LANES, total)
                store(totals, x * cells + z * LANES, total)

        cell, farthest, cost = zero, spread(depth), zero
        for x in range(count - 1, -1, -1):
            first, after, most = x * depth * bands + band, cell, never
            here = above = below = last = never
            now = load(odds, first)
            for z in range(depth):
                coming = load(odds, first + (z + 1) * bands) if z + 1 < depth else never
                way = larger(spread(z) - after, after - spread(z))
                total = load(totals, x * cells + z * LANES) - cost * way
                total = if_over(way, farthest, never, total)
                cell, here = if_over(total, most, spread(z), cell), if_over(total, most, now, here)
                above = if_over(total, most, last, above)
                below = if_over(total, most, coming, below)
                most, last, now = larger(most, total), now, coming
            farthest, cost = spread(_STEEPEST), spread(STEP_COST)
            at, apart = x * found.shape[2] + band, found.size // 4
            store(found, at, cell)
            store(found, at + apart, here)
            store(found, at + 2 * apart, above)
            store(found, at + 3 * apart, below)
