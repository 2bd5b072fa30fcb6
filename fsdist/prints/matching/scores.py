"""The score of two prints: the evidence that they show one finger.

For each likely alignment, four things are weighed, and the best alignment counts:

- the support of the candidate that started it;
- the minutiae that pair;
- against them, clear minutiae that have no mate where the other print is clear too;
- the ridges between the minutiae, which must keep in step from cell to cell.

The weights are those of a logistic regression on FVC2002 set B, cropped, bent and made noisy.
"""

import math

import numpy as np
from numpy.typing import NDArray

from fsdist.compiling import kernel
from fsdist.prints.matching.flow import CELL, Floats
from fsdist.prints.matching.galleries import TRUST, Gallery, X, Y, likeness
from fsdist.prints.matching.pairing import (
    Indices,
    Single,
    agreement,
    aligned,
    candidates,
    pair_up,
    warped,
)
from fsdist.prints.matching.templates import (
    CLARITY,
    NORMAL,
    PHASE,
    RADIANS_PER_RATE,
    RATE,
    TURN,
    Bytes,
)

Tenths = NDArray[np.uint16]

_SUPPORT, _PAIRED, _LONE, _IN_STEP = 2.7, 0.7, -1.4, 0.09
_BASE = 5.0  # scores stop at 0, and this keeps even poor mated pairs above it
_STARTS = 4  # more find hardly any further mated pair
_HOPELESS = 3.0  # this far behind the best on its minutiae, an alignment's ridges are not read
_STRIDE = 2  # cells between the places where ridges are compared
_SHARP_BEND = 20  # of TURN: ridges that bend so much between places, and agree, count thrice

_ANGLES = np.arange(TURN) * 2 * np.pi / TURN
_COS, _SIN = np.cos(_ANGLES).astype(np.float32), np.sin(_ANGLES).astype(np.float32)


def score_pairs(ours: Gallery, theirs: Gallery, pairs: NDArray[np.integer]) -> Tenths:
    """Score each (index in `ours`, index in `theirs`), in whole tenths."""
    scores = np.empty(len(pairs), np.uint16)
    _score_pairs(ours, theirs, np.array(pairs, np.int64, order="C").reshape(-1, 2), scores)
    return scores


def paired_places(ours: Gallery, i: int, theirs: Gallery, j: int) -> tuple[NDArray, NDArray]:
    """Return the minutiae that pair in the best alignment, as x + iy in each print."""
    _, mates, weights = _best_alignment(ours, i, theirs, j)
    (paired,) = np.nonzero(weights)
    here, there = ours.points[i][:, paired], theirs.points[j][:, mates[paired]]
    return here[X] + 1j * here[Y], there[X] + 1j * there[Y]


@kernel
def _score_pairs(ours: Gallery, theirs: Gallery, pairs: NDArray[np.int64], scores: Tenths) -> None:
    for index in range(len(pairs)):
        i, j = pairs[index, 0], pairs[index, 1]
        if ours.ranks[i] <= theirs.ranks[j]:
            score = _best_alignment(ours, i, theirs, j)[0]
        else:
            score = _best_alignment(theirs, j, ours, i)[0]
        scores[index] = min(10 * score + 0.5, 65535)


@kernel(fastmath=True)
def _best_alignment(
    ours: Gallery, i: int, theirs: Gallery, j: int
) -> tuple[float, Indices, Floats]:
    count, their_count = ours.counts[i], theirs.counts[j]
    best, best_mates, best_weights = 0.0, np.zeros(count, np.int32), np.zeros(count, np.float32)
    if min(count, their_count) == 0:
        return best, best_mates, best_weights
    here, there = ours.points[i], theirs.points[j]
    our_ridges, their_ridges = ours.ridges[i], theirs.ridges[j]
    alike = likeness(ours.surroundings[i], count, theirs.surroundings[j], their_count)
    pairs = candidates(alike, their_count)
    agree, support = agreement(here, there, alike, pairs)
    places, place_count = _ridge_places(our_ridges)

    best_of_minutiae = -np.inf
    for _ in range(_STARTS):
        backing, mates, weights = _next_start(pairs, agree, support, count)
        if backing <= 0:
            break
        for _ in range(2):
            turn, shift, anchors = aligned(here, there, mates, weights)
            moved = warped(here, count, turn, shift, anchors)
            pair_up(here, moved, turn, there, their_count, mates, weights)
        turn, shift, anchors = aligned(here, there, mates, weights)
        if len(anchors) < 2:
            continue

        paired, lone = 0.0, 0.0
        their_weights = np.zeros(their_count, np.float32)
        for k in range(count):
            paired += weights[k]
            if weights[k] > 0:
                their_weights[mates[k]] = weights[k]
            lone += _lone(weights[k], here[TRUST, k], their_ridges, moved[X, k], moved[Y, k])
        for k in range(their_count):
            back = (complex(there[X, k], there[Y, k]) - shift) * turn.conjugate()
            x, y = Single(back.real), Single(back.imag)
            lone += _lone(their_weights[k], there[TRUST, k], our_ridges, x, y)
        score = _BASE + _SUPPORT * math.sqrt(backing) + _PAIRED * paired + _LONE * lone
        if score < best_of_minutiae - _HOPELESS:
            continue
        best_of_minutiae = max(best_of_minutiae, score)

        moved = warped(places, place_count, turn, shift, anchors)
        score += _IN_STEP * _in_step(our_ridges, places, place_count, moved, turn, their_ridges)
        if score > best:
            best, best_mates, best_weights = score, mates, weights
    return best, best_mates, best_weights


@kernel(fastmath=True)
def _next_start(
    pairs: Indices, agree: Floats, support: Floats, count: int
) -> tuple[Single, Indices, Floats]:
    """Take the best supported candidate and those that agree with it, and use up their support."""
    start = 0
    for candidate in range(len(pairs)):
        if support[candidate] > support[start]:
            start = candidate
    backing = support[start]
    mates, weights = np.zeros(count, np.int32), np.zeros(count, np.float32)
    for candidate in range(len(pairs)):
        weight = Single(1) if candidate == start else agree[start, candidate]
        if weight > weights[pairs[candidate, 0]]:
            mates[pairs[candidate, 0]], weights[pairs[candidate, 0]] = pairs[candidate, 1], weight
        if weight > 0:
            support[candidate] = 0
    return backing, mates, weights


@kernel(fastmath=True, inline="always")
def _cell(ridges: Bytes, x: Single, y: Single) -> tuple[np.uint64, np.uint64]:
    """The nearest cell, or an empty one. As unsigned, what lies before the first is far beyond."""
    row, column = int(y / Single(CELL) + Single(1.5)) - 1, int(x / Single(CELL) + Single(1.5)) - 1
    last_row, last_column = np.uint64(ridges.shape[0] - 1), np.uint64(ridges.shape[1] - 1)
    return min(np.uint64(row), last_row), min(np.uint64(column), last_column)


@kernel(fastmath=True, inline="always")
def _lone(weight: Single, trust: Single, other: Bytes, x: Single, y: Single) -> Single:
    """How surely a minutia that falls at (x, y) in the `other` print is missing there."""
    row, column = _cell(other, x, y)
    clarity = Single(other[row, column, CLARITY]) / Single(255)
    return (Single(1) - np.sqrt(weight)) * trust * trust * clarity


@kernel
def _ridge_places(ridges: Bytes) -> tuple[Floats, int]:
    """Return the X and Y of the places where ridges are compared, row by row, and their number."""
    rows, columns = ridges.shape[:2]
    places = np.zeros((2, (rows // _STRIDE + 1) * (columns // _STRIDE + 1)), np.float32)
    count = 0
    for row in range(0, rows, _STRIDE):
        for column in range(0, columns, _STRIDE):
            places[X, count], places[Y, count] = column * CELL, row * CELL
            count += ridges[row, column, CLARITY] > 0
    return places, count


@kernel(fastmath=True)
def _in_step(
    ours: Bytes, places: Floats, count: int, moved: Floats, turn: complex, theirs: Bytes
) -> float:
    """Add up how well the lag of one print's ridges behind the other's holds between places.

    The lag itself is of no use: a warp that is four pixels off reverses it, as does a negative.
    """
    turned = round(math.atan2(turn.imag, turn.real) * TURN / (2 * np.pi))
    seen = np.zeros((ours.shape[0] // _STRIDE + 2, ours.shape[1] // _STRIDE + 2, 3), np.uint8)
    total = Single(0)
    for index in range(count):
        x, y = moved[X, index], moved[Y, index]
        r, c = _cell(theirs, x, y)
        if not theirs[r, c, CLARITY]:
            continue
        row, column = np.uint64(places[Y, index] / CELL), np.uint64(places[X, index] / CELL)
        normal, their_normal = ours[row, column, NORMAL], theirs[r, c, NORMAL]
        across = _COS[their_normal] * (x - Single(c * CELL))
        across += _SIN[their_normal] * (y - Single(r * CELL))
        across *= Single(theirs[r, c, RATE]) * Single(RADIANS_PER_RATE * TURN / (2 * np.pi))
        phase = theirs[r, c, PHASE] + int(across)
        lag = _facing(phase, their_normal - turned, normal) - ours[row, column, PHASE]
        clarity = min(ours[row, column, CLARITY], theirs[r, c, CLARITY])

        down, over = int(row) // _STRIDE + 1, int(column) // _STRIDE + 1
        seen[down, over, 0], seen[down, over, 1], seen[down, over, 2] = lag, normal, clarity
        for a, b in ((down - 1, over), (down, over - 1)):
            slip = np.uint8(lag - _facing(seen[a, b, 0], seen[a, b, 1], normal))
            bend = min(abs(np.int8(2 * (seen[a, b, 1] - normal))), 2 * _SHARP_BEND)
            total += _COS[slip] * Single(min(clarity, seen[a, b, 2]) * (_SHARP_BEND + bend))
    return total / (255 * _SHARP_BEND)


@kernel(inline="always")
def _facing(phase: int, normal: int, wanted: int) -> int:
    """Return a phase that is counted along `normal` as counted along `wanted`."""
    return np.int64(phase) if abs(np.int8(normal - wanted)) < TURN // 4 else -np.int64(phase)
