"""The inner layer in one band: the rise from the dark epidermis to the bright dermis.

Speckle hides that rise in a single column. So the skin's thickness is found first, with the
support of the columns around, and each column then places its own edge near it.
"""

from fsdist.oct.compiled import Indices, Levels, Map, step
from fsdist.oct.layers.ascans import mean_between, peak_between
from fsdist.oct.layers.lengths import Lengths

_HEADROOM = 2  # bits, so that scores stay within 16
_ONSET = 0.35  # the dermis begins at this share of the way from the epidermis' level to its own
_PULL = 0.1  # towards the smooth course, as a share of the contrast for each voxel


@step
def edge_strength(column: Levels, outer: int, size: Lengths, work: Levels, out: Levels) -> None:
    """Score each thickness by how much brighter the skin is below it than above it."""
    line = 2 * size.half_line + 1
    # `work` starts three lines above the thinnest skin, and has the surface's peak cut off.
    top = outer + size.thinnest - 2 * line - size.half_line - 1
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
        past[z] = rest[max(held - 1, 0)]
    a, b, c = work, work[line:], work[2 * line :]
    d, e, f = work[3 * line + 1 :], work[4 * line + 1 :], work[5 * line + 1 :]
    for z in range(len(out)):
        out[z] = d[z] + e[z] + f[z] - a[z] - b[z] - c[z]


@step
def trace_thickness(edges: Levels, support: Levels, size: Lengths, depth: Indices) -> None:
    """Add to `depth` the thickness whose edge is strongest in and around each column."""
    count, states = edges.shape
    # Support is a fading mean from the left, and then a fading mean of that from the right.
    for x in range(count):
        _fade(edges[x], support[x - 1] if x else edges[0], support[x])
    for x in range(count - 1, -1, -1):
        _fade(support[x], edges[x + 1] if x < count - 1 else support[x], edges[x])
        depth[x] += size.thinnest + peak_between(edges[x], 0, states)


@step
def _fade(own: Levels, before: Levels, out: Levels) -> None:
    for z in range(len(out)):
        out[z] = (own[z] >> 2) + before[z] - (before[z] >> 2)


@step
def place_edges(
    columns: Levels, rough: Indices, air: Map, size: Lengths, work: Map, inner: Map, contrast: Map
) -> None:
    """Find where each column turns from epidermis to dermis, and the contrast between them."""
    course, dark, bright = work[0], work[1], work[2]
    count, depth = columns.shape
    for x in range(count):
        reach, total = min(size.half_ridge // 2, x, count - 1 - x), 0
        for other in range(x - reach, x + reach + 1):
            total += rough[other]
        course[x] = at = min(int(total / (2 * reach + 1) + 0.5), depth - 1)
        dark[x] = mean_between(columns[x], at - size.surface, at)
        bright[x] = mean_between(columns[x], at, at + size.surface)
    for x in range(count):
        near = slice(max(x - size.half_ridge, 0), x + size.half_ridge + 1)
        above, below = _mean(dark[near]), _mean(bright[near])
        if rough[x] < depth - size.surface:
            inner[x] = _best_split(columns[x], int(course[x]), above, below, size)
            above, below = max(above - air[x], 0.0), max(below - air[x], 0.0)
            contrast[x] = (below - above) / (below + above)


@step
def _mean(values: Map) -> float:
    total = 0.0
    for index in range(len(values)):
        total += values[index]
    return total / len(values)


@step
def _best_split(column: Levels, course: int, above: float, below: float, size: Lengths) -> float:
    """Return the depth with the least dermis above it and the least epidermis below it.

    Under a valley the dermis is dim, so the edge dips there, as it does in the tissue.
    """
    level, pull = int(above + _ONSET * (below - above)), int(_PULL * abs(below - above))
    start = max(course - size.surface, 0)
    window = column[start : course + 3 * size.surface]
    cost, least = 0, 2**62
    for z in range(len(window)):
        cost += window[z] - level + (pull if z > course - start else -pull)
        least = min(least, (cost << 16) | z)
    return start + (least & 0xFFFF) + 0.5
