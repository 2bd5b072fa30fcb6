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
from fsdist.oct.layers.scratch import scratch
from fsdist.oct.vectors import LANES, larger, load, spread, store

MARGIN = 4  # cells of zeros above and below each view; no stage reads further
RECALL = 2  # cells between a unit and the nearest that it remembers, which leaves out its own line
BLOCK = 4  # units are taken so many at a time, which is what the registers hold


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
    odds = scratch("odds", (outputs, count, depth - 2 * MARGIN, bands))
    # Each unit's cells begin on a vector, and the last vector may run past their end.
    top, cells = (-(-size * bands // LANES) * LANES for size in (MARGIN, odds.shape[2]))
    row, widest = cells + top + LANES, network.weights.shape[1]
    units = scratch("units", (2 * widest * row + top,))
    # Only the margins between the units' cells need be 0.
    units[:top] = units[top:].reshape(-1, row)[:, odds[0, 0].size :] = 0
    starts = network.reads[..., 0] * row + network.reads[..., 1] * bands + top
    starts[::2] += widest * row  # the stages write to the two halves in turn
    beyond = np.zeros(bands + LANES, np.float32)
    beyond[bands:] = 1e30
    _score(
        views.reshape(count, views.shape[1], -1), starts, network.sizes, *network[2:], beyond,
        top, row, units, odds.reshape(outputs, count, -1),
    )  # fmt: skip
    return odds


@ordered_kernel
def _score(
    views: Map,
    starts: Indices,
    sizes: Indices,
    weights: Map,
    biases: Map,
    fading: Map,
    beyond: Map,
    top: int,
    row: int,
    units: Map,
    odds: Map,
) -> None:
    cells, bands, half = odds.shape[2], len(beyond) - LANES, weights.shape[1] * row
    for x in range(len(views)):
        for view in range(views.shape[1]):
            into, out_of = units[half + top + view * row :], views[x, view, MARGIN * bands :]
            for cell in range(cells):
                into[cell] = max(out_of[cell], np.float32(0))
        for stage in range(len(weights)):
            first, count = top + stage % 2 * half, sizes[stage + 1]
            floor = 0 if stage + 1 < len(weights) else -1e30
            reads = starts[stage, : sizes[stage]]
            _weigh(units, reads, weights[stage], biases[stage, :count], floor, first, row, cells)
            for unit in range(count):
                store(units, first + unit * row + cells, spread(0))  # the margin is cleared again
                if fading[stage, unit]:
                    _remember(units, first + unit * row, cells, fading[stage, unit], beyond)
        for output in range(len(odds)):
            for cell in range(cells):
                odds[output, x, cell] = units[uint(first + output * row + cell)]


@ordered_step
def _weigh(
    units: Map,
    starts: Indices,
    weights: Map,
    biases: Map,
    floor: float,
    first: int,
    row: int,
    cells: int,
) -> None:
    """Write a stage's units from `first` on. Its inputs begin at `starts`."""
    least = spread(floor)
    for cell in range(0, cells, LANES):
        for block in range(len(biases) // BLOCK):
            unit = BLOCK * block
            a, b, c, d = uint(unit), uint(unit + 1), uint(unit + 2), uint(unit + 3)
            p, q, r, s = spread(biases[a]), spread(biases[b]), spread(biases[c]), spread(biases[d])
            for index in range(len(starts)):
                value = load(units, starts[index] + cell)
                p = p + value * spread(weights[a, index])
                q = q + value * spread(weights[b, index])
                r = r + value * spread(weights[c, index])
                s = s + value * spread(weights[d, index])
            at = first + unit * row + cell
            store(units, at, larger(p, least))
            store(units, at + row, larger(q, least))
            store(units, at + 2 * row, larger(r, least))
            store(units, at + 3 * row, larger(s, least))


@ordered_step
def _remember(units: Map, first: int, cells: int, fading: float, beyond: Map) -> None:
    """Carry a unit's response along z. Lanes `beyond` the last band lose all of it at once."""
    bands = len(beyond) - LANES
    start, toward = (first, bands) if fading > 0 else (first + cells - bands, -bands)
    for band in range(0, bands, LANES):
        loss, kept = spread(abs(fading)) + load(beyond, band), spread(0)
        for z in range(cells // bands):
            at = start + band + z * toward
            kept = larger(kept - loss, load(units, at))
            store(units, at, kept)
