"""Weeding out false minutiae: most candidates are. The order of the passes matters."""

import numpy as np

from fsdist.prints.nfiq.blocks import (
    BLOCK,
    INVALID,
    Binary,
    BlockMaps,
    DirectionMap,
    Flags,
    framed,
    neighbours,
)
from fsdist.prints.nfiq.minutiae import COSINES, SINES, Minutiae
from fsdist.prints.nfiq.removal.pairs import HOOKS, ISLANDS, OVERLAPS, false_pairs
from fsdist.prints.nfiq.removal.pores import on_pores
from fsdist.prints.nfiq.removal.shapes import malformed, on_small_holes
from fsdist.prints.nfiq.removal.sides import settle_on_tips
from fsdist.prints.nfiq.rounding import rounded

_LOOK_AHEAD = 4  # pixels
_LEAST_NEIGHBOURS_OF_A_HARMLESS_GAP = 7


def remove_false_minutiae(found: Minutiae, binary: Binary, maps: BlockMaps) -> Minutiae:
    """Return the true minutiae. Islands and lakes are erased from `binary` on the way."""
    invalid = maps.direction == INVALID
    unclear = ~invalid & (maps.low_flow | maps.high_curvature)

    found = found.take(np.lexsort((found["x"], found["y"])))
    found = _without(found, false_pairs(found, binary, ISLANDS))
    found = _without(found, on_small_holes(found, binary))
    found = _without(found, _facing(invalid, found) | _beside_background(maps.direction, found))
    found = _without(found, ~settle_on_tips(found, binary))
    found = _without(found, _within(invalid, found))
    found = _without(found, false_pairs(found, binary, HOOKS))
    found = _without(found, false_pairs(found, binary, OVERLAPS))
    found = _without(found, malformed(found, binary, _within(maps.low_flow, found)))
    found = _without(found, on_pores(found, binary, _within(unclear, found)))
    return _without_duplicates(found, width=binary.shape[1])


def _without(minutiae: Minutiae, false: Flags) -> Minutiae:
    return minutiae.compress(~false)


def _within(blocks: Flags, minutiae: Minutiae) -> Flags:
    return blocks[minutiae["y"] // BLOCK, minutiae["x"] // BLOCK]


def _facing(blocks: Flags, minutiae: Minutiae) -> Flags:
    """Flag the minutiae whose ridge or valley, if it went on, would enter one of `blocks`."""
    x = minutiae["x"] - rounded(_LOOK_AHEAD * SINES)[minutiae["direction"]]
    y = minutiae["y"] + rounded(_LOOK_AHEAD * COSINES)[minutiae["direction"]]
    # The margin is invalid, so that is the answer beyond it too.
    return framed(blocks, True)[y // BLOCK + 1, x // BLOCK + 1]


def _beside_background(direction: DirectionMap, minutiae: Minutiae) -> Flags:
    """Look at the three blocks that touch the corner of a minutia's block nearest to it."""
    valid = direction != INVALID
    surrounded = neighbours(valid, False).sum(axis=0) >= _LEAST_NEIGHBOURS_OF_A_HARMLESS_GAP
    background = framed(~valid & ~surrounded, True)
    y, x = minutiae["y"] + BLOCK, minutiae["x"] + BLOCK  # in the frame
    row, column = y // BLOCK, x // BLOCK
    next_row = row + np.where(y % BLOCK < BLOCK // 2, -1, 1)
    next_column = column + np.where(x % BLOCK < BLOCK // 2, -1, 1)
    return (
        background[row, next_column]
        | background[next_row, column]
        | background[next_row, next_column]
    )


def _without_duplicates(minutiae: Minutiae, width: int) -> Minutiae:
    """Keep the last of those at one pixel. NIST's sort key has the width for the height."""
    minutiae = minutiae.take(np.argsort(minutiae["x"] * width + minutiae["y"], kind="stable"))
    pixel = minutiae["y"] * width + minutiae["x"]
    return _without(minutiae, pixel == np.append(pixel[1:], -1))
