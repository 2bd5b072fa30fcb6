"""The inner layer in one band: the rise from the dark epidermis to the bright dermis."""

import numpy as np

from fsdist.oct.ascans import mean_between, peak_between
from fsdist.oct.compiled import Indices, Levels, Map, step
from fsdist.oct.lengths import Lengths

_HEADROOM = 3  # bits, so that the scores of a path stay within 16


@step
def edge_strength(column: Levels, outer: int, size: Lengths, work: Levels, out: Levels) -> None:
    """Score each thickness by how much brighter the skin is below it than above it."""
    line = 2 * size.half_line + 1
    margin = 2 * line + size.half_line + 1
    # `work` is the column from `margin` above the thinnest skin, with the surface's peak cut off.
    top = outer + size.thinnest - margin
    clear = min(max(outer + size.surface, top), len(column) - 1)
    skipped = min(max(clear - top, 0), len(work))
    source, rest = column[clear:], work[skipped:]
    held = min(len(source), len(rest))
    for z in range(held):
        rest[z] = source[z] >> _HEADROOM
    for z in range(skipped):
        work[z] = source[0] >> _HEADROOM
    past = rest[held:]
    for z in range(len(past)):
        past[z] = source[len(source) - 1] >> _HEADROOM
    a, b, c = work, work[line:], work[2 * line :]
    d, e, f = work[3 * line + 1 :], work[4 * line + 1 :], work[5 * line + 1 :]
    for z in range(len(out)):
        out[z] = d[z] + e[z] + f[z] - a[z] - b[z] - c[z]


@step
def trace_inner(edges: Levels, reach: int, forward: Levels, backward: Levels, out: Indices) -> None:
    """Choose in each column the strongest edge, with the support of the columns either side."""
    count, states = edges.shape
    _gather(edges, 0, count, 1, reach, forward)
    _gather(edges, count - 1, -1, -1, reach, backward)
    for x in range(count):
        score, other = forward[x], backward[x]
        for z in range(states):
            score[z] = (score[z] >> 1) + (other[z] >> 1)
        out[x] = peak_between(score, 0, states)


@step
def _gather(edges: Levels, start: int, stop: int, way: int, reach: int, support: Levels) -> None:
    """Pass the edges along x. Support fades with distance, and spreads a little along z."""
    states = edges.shape[1]
    first, own = support[start], edges[start]
    for z in range(states):
        first[z] = own[z]
    for x in range(start + way, stop, way):
        before, own, now = support[x - way], edges[x], support[x]
        for z in range(states):
            now[z] = own[z] - (own[z] >> 2) * 3 + before[z] - (before[z] >> 2)


@step
def contrast_at(column: Levels, inner: int, air: float, size: Lengths, out: Map, x: int) -> None:
    """Store the inner layer's Michelson contrast, from -1 to 1."""
    above = max(mean_between(column, inner - size.surface, inner) - air, 0.0)
    below = max(mean_between(column, inner, inner + size.surface) - air, 0.0)
    out[x] = (below - above) / (below + above) if below + above > 0 else np.nan
