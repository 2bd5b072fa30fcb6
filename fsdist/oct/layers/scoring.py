"""The small networks that give each cell the log-odds of holding a layer.

The first stage of a network reads a few cells above and below in each view of the band. Some
units of each stage remember: they keep their strongest response from all the cells above, or from
all beneath, fading with distance. So a line can be told by what the whole A-scan holds: skin has
air over it and tissue under it, a window has skin under it, and a ghost has a brighter twin.

`training/` makes the weights, from simulated scanners alone.
"""

import json
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from fsdist.oct.compiled import Indices, Map, ordered_kernel, ordered_step, uint

MARGIN = 4  # cells of zeros above and below each view; no stage reads further
RECALL = 2  # cells between a unit and the nearest that it remembers, which leaves out its own line
BLOCK = 4  # inputs and units are taken so many at a time, which is what the registers hold


class Network(NamedTuple):
    """Stages padded to one size. Each but the last is followed by max(0, x)."""

    sizes: Indices  # the number of inputs, and then of each stage's units
    reads: Indices  # (stage, input, 2): the view or unit that is read, and how many cells down
    weights: Map  # (stage, unit, input)
    biases: Map  # (stage, unit)
    fading: Map  # (stage, unit), for each cell: over 0 remembers downwards, under 0 upwards


@cache
def network(name: str) -> Network:
    """Load `outer_in_air`, `outer_on_glass` (whose second output is the glass) or `inner`."""
    stages = json.loads(files(__package__).joinpath("weights", f"{name}.json").read_bytes())
    units = [-(-len(stage["weights"]) // BLOCK) * BLOCK for stage in stages]
    sizes = np.array([len(stages[0]["reads"]), *units], np.int64)
    shape = (len(stages), max(sizes))
    loaded = Network(
        sizes,
        np.zeros((*shape, 2), np.int64),
        np.zeros((*shape, max(sizes)), np.float32),
        *np.zeros((2, *shape), np.float32),
    )
    for index, stage in enumerate(stages):
        for key in Network._fields[1:]:
            getattr(loaded, key)[index][tuple(map(slice, np.shape(stage[key])))] = stage[key]
    return loaded


def score_cells(views: Map, network: Network, outputs: int) -> Map:
    """Turn views with axes (x, view, z, band) and margins into log-odds, (output, x, z, band)."""
    count, _, depth, bands = views.shape
    odds = np.empty((outputs, count, depth - 2 * MARGIN, bands), np.float32)
    units = np.zeros((2, max(network.sizes) * depth * bands), np.float32)
    _score(views.reshape(count, -1), *network, bands, units, odds.reshape(outputs, count, -1))
    return odds


@ordered_kernel
def _score(
    views: Map,
    sizes: Indices,
    reads: Indices,
    weights: Map,
    biases: Map,
    fading: Map,
    bands: int,
    units: Map,
    odds: Map,
) -> None:
    cells = odds.shape[2]
    top, row = MARGIN * bands, cells + 2 * MARGIN * bands
    for x in range(len(views)):
        source = views[x]
        for stage in range(len(weights)):
            target = units[stage % 2]
            for unit in range(0, sizes[stage + 1], BLOCK):
                for first in range(0, sizes[stage], BLOCK):
                    _add_block(
                        source, reads[stage], weights[stage], biases[stage], first,
                        target, unit, row, bands,
                    )  # fmt: skip
            for unit in range(sizes[stage + 1]):
                loss = abs(fading[stage, unit])
                toward = bands if fading[stage, unit] > 0 else -bands
                at = unit * row + (top if toward > 0 else top + cells - bands)
                for _ in range(cells // bands - 1 if loss else 0):
                    here, there = target[at + toward :], target[at:]
                    for band in range(bands):
                        here[band] = max(here[band], there[band] - loss)
                    at += toward
            source = target
        for output in range(len(odds)):
            for cell in range(cells):
                odds[output, x, cell] = source[uint(output * row + top + cell)]


@ordered_step
def _add_block(
    source: Map,
    reads: Indices,
    weights: Map,
    biases: Map,
    first: int,
    target: Map,
    unit: int,
    row: int,
    bands: int,
) -> None:
    """Add four inputs to four units, in every cell. The first inputs start from the biases."""
    top, zero = MARGIN * bands, np.float32(0)
    i, j, k, m = first, first + 1, first + 2, first + 3
    from_a = source[top + reads[i, 0] * row + reads[i, 1] * bands :]
    from_b = source[top + reads[j, 0] * row + reads[j, 1] * bands :]
    from_c = source[top + reads[k, 0] * row + reads[k, 1] * bands :]
    from_d = source[top + reads[m, 0] * row + reads[m, 1] * bands :]
    p, q, r, s = unit, unit + 1, unit + 2, unit + 3
    pa, pb, pc, pd = weights[p, i], weights[p, j], weights[p, k], weights[p, m]
    qa, qb, qc, qd = weights[q, i], weights[q, j], weights[q, k], weights[q, m]
    ra, rb, rc, rd = weights[r, i], weights[r, j], weights[r, k], weights[r, m]
    sa, sb, sc, sd = weights[s, i], weights[s, j], weights[s, k], weights[s, m]
    kept, fresh = np.float32(first > 0), np.float32(first == 0)
    p0, q0, r0, s0 = fresh * biases[p], fresh * biases[q], fresh * biases[r], fresh * biases[s]
    to_p, to_q = target[top + p * row :], target[top + q * row :]
    to_r, to_s = target[top + r * row :], target[top + s * row :]
    for z in range(row - 2 * top):
        a, b = max(from_a[z], zero), max(from_b[z], zero)
        c, d = max(from_c[z], zero), max(from_d[z], zero)
        to_p[z] = to_p[z] * kept + p0 + pa * a + pb * b + pc * c + pd * d
        to_q[z] = to_q[z] * kept + q0 + qa * a + qb * b + qc * c + qd * d
        to_r[z] = to_r[z] * kept + r0 + ra * a + rb * b + rc * c + rd * d
        to_s[z] = to_s[z] * kept + s0 + sa * a + sb * b + sc * c + sd * d
