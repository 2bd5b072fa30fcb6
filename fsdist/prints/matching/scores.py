"""The score of two prints: the evidence that they show one finger.

For each likely alignment, four things are weighed, and the best alignment counts:

- the support of the candidate that started it;
- the minutiae that pair;
- against them, clear minutiae that have no mate where the other print is clear too;
- the ridges between the minutiae, which must keep in step from cell to cell.

The weights come from a logistic regression on FVC2002 set B, cropped, bent and made noisy. Lone
minutiae count more than it suggests, which keeps clean look-alikes apart.
"""

import math

import numpy as np
from numpy.typing import NDArray

from fsdist.compiling import kernel
from fsdist.prints.matching.flow import CELL, Floats
from fsdist.prints.matching.galleries import (
    TRUST,
    TURNS,
    Gallery,
    X,
    Y,
    cell_at,
    likeness,
    phase_at,
)
from fsdist.prints.matching.pairing import (
    Indices,
    Single,
    agreement,
    aligned,
    candidates,
    nominees,
    pair_up,
    warped,
)
from fsdist.prints.matching.templates import (
    CLARITY,
    MOST_MINUTIAE,
    NORMAL,
    PHASE,
    TURN,
    Bytes,
)

Tenths = NDArray[np.uint16]

_SUPPORT, _PAIRED, _LONE, _IN_STEP = 2.7, 0.8, -1.5, 0.085
_BASE = 5.0  # puts an alignment with nothing against it above the pairs that get none

# Nearly all pairs are of different fingers, so each step goes on only with what looks promising.
_STARTS = 4  # more find hardly any further mated pair
_CHANCE_SUPPORT = 0.06  # for each clear minutia: most pairs of different fingers get less
_MOST_CHANCE_SUPPORT = 1.8  # since the number of candidates is limited
_LEAST_FOR_RIDGES = 2.0  # with less from its minutiae, an alignment's ridges are not read
_CLEAR = 25.0  # no other alignment of the same two prints does better than this
_STRIDE = 2  # cells between the places where ridges are compared
_SHARP_BEND = 20  # of TURN: ridges that bend so much between places, and agree, count thrice


def score_pairs(ours: Gallery, theirs: Gallery, pairs: NDArray[np.integer]) -> Tenths:
    """Score each (index in `ours`, index in `theirs`), in whole tenths."""
    scores = np.empty(len(pairs), np.uint16)
    _score_pairs(ours, theirs, np.array(pairs, np.int64, order="C").reshape(-1, 2), scores)
    return scores


def paired_places(ours: Gallery, i: int, theirs: Gallery, j: int) -> tuple[NDArray, NDArray]:
    """Return the minutiae that pair in the best alignment, as x + iy in each print."""
    if ours.ranks[i] > theirs.ranks[j]:
        return paired_places(theirs, j, ours, i)[::-1]
    _best_alignment(ours, i, theirs, j, mates := np.full(MOST_MINUTIAE, -1, np.int32))
    (paired,) = np.nonzero(mates >= 0)
    here, there = ours.points[i][:, paired], theirs.points[j][:, mates[paired]]
    return here[X] + 1j * here[Y], there[X] + 1j * there[Y]


@kernel
def _score_pairs(ours: Gallery, theirs: Gallery, pairs: NDArray[np.int64], scores: Tenths) -> None:
    mates = np.empty(MOST_MINUTIAE, np.int32)
    for index in range(len(pairs)):
        i, j = pairs[index, 0], pairs[index, 1]
        if ours.ranks[i] <= theirs.ranks[j]:
            score = _best_alignment(ours, i, theirs, j, mates)
        else:
            score = _best_alignment(theirs, j, ours, i, mates)
        scores[index] = min(10 * score + 0.5, 65535)


@kernel(fastmath=True)
def _best_alignment(ours: Gallery, i: int, theirs: Gallery, j: int, best_mates: Indices) -> float:
    """Return the score, and put the mates of our minutiae in `best_mates` if they are known."""
    count, their_count = ours.counts[i], theirs.counts[j]
    if min(count, their_count) == 0:
        return 0.0
    here, there = ours.points[i], theirs.points[j]
    alike = likeness(ours.surroundings[i], count, theirs.surroundings[j], their_count)
    pairs = candidates(nominees(alike, their_count))
    agree, support = agreement(here, there, pairs)
    clear = math.sqrt(ours.clear[i] * theirs.clear[j])
    chance = min(_CHANCE_SUPPORT * clear, _MOST_CHANCE_SUPPORT)

    # Pairs that get no further are still ranked, by their support.
    best = math.log1p(_SUPPORT * math.sqrt(support[_strongest(support)]) / chance)
    for _ in range(_STARTS):
        start = _strongest(support)
        backing = _SUPPORT * math.sqrt(support[start])
        if backing < chance or best > _CLEAR:
            break
        mates, weights = _started(start, pairs, agree, support, count)
        score = _followed(ours, i, theirs, j, mates, weights, _BASE + backing)
        if score > best:
            best = score
            for minutia in range(count):
                best_mates[minutia] = mates[minutia] if weights[minutia] > 0 else -1
    return best


@kernel(fastmath=True)
def _followed(
    ours: Gallery, i: int, theirs: Gallery, j: int, mates: Indices, weights: Floats, so_far: float
) -> float:
    """Grow an alignment from its first pairs, and add what its minutiae and ridges say."""
    count, their_count = ours.counts[i], theirs.counts[j]
    here, there = ours.points[i], theirs.points[j]
    our_ridges, their_ridges = ours.ridges[i], theirs.ridges[j]
    for _ in range(2):
        turn, shift, anchors = aligned(here, there, mates, weights)
        moved = warped(here, count, turn, shift, anchors)
        pair_up(here, moved, turn, there, their_count, mates, weights)
    turn, shift, anchors = aligned(here, there, mates, weights)
    if len(anchors) < 2:
        return 0.0

    paired, lone = Single(0), Single(0)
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
    score = so_far + _PAIRED * np.float64(paired) + _LONE * np.float64(lone)
    if score < _LEAST_FOR_RIDGES:
        return score

    places, place_count = _ridge_places(our_ridges)
    moved = warped(places, place_count, turn, shift, anchors)
    return score + _IN_STEP * _in_step(our_ridges, places, place_count, moved, turn, their_ridges)


@kernel
def _strongest(support: Floats) -> int:
    best = 0
    for candidate in range(len(support)):
        if support[candidate] > support[best]:
            best = candidate
    return best


@kernel(fastmath=True)
def _started(
    start: int, pairs: Indices, agree: Floats, support: Floats, count: int
) -> tuple[Indices, Floats]:
    """Pair one candidate and those that agree with it, and use up their support."""
    mates, weights = np.zeros(count, np.int32), np.zeros(count, np.float32)
    for candidate in range(len(pairs)):
        weight = Single(1) if candidate == start else agree[start, candidate]
        if weight > weights[pairs[candidate, 0]]:
            mates[pairs[candidate, 0]], weights[pairs[candidate, 0]] = pairs[candidate, 1], weight
        if weight > 0:
            support[candidate] = 0
    return mates, weights


@kernel(fastmath=True, inline="always")
def _lone(weight: Single, trust: Single, other: Bytes, x: Single, y: Single) -> Single:
    """How surely a minutia that falls at (x, y) in the `other` print is missing there."""
    row, column = cell_at(other, x, y)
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
        r, c = cell_at(theirs, x, y)
        if not theirs[r, c, CLARITY]:
            continue
        row, column = np.uint64(places[Y, index] / CELL), np.uint64(places[X, index] / CELL)
        normal, their_normal = ours[row, column, NORMAL], theirs[r, c, NORMAL]
        phase = phase_at(theirs, r, c, x, y)
        lag = _facing(phase, their_normal - turned, normal) - ours[row, column, PHASE]
        clarity = min(ours[row, column, CLARITY], theirs[r, c, CLARITY])

        down, over = int(row) // _STRIDE + 1, int(column) // _STRIDE + 1
        seen[down, over, 0], seen[down, over, 1], seen[down, over, 2] = lag, normal, clarity
        for a, b in ((down - 1, over), (down, over - 1)):
            slip = np.uint8(lag - _facing(seen[a, b, 0], seen[a, b, 1], normal))
            bend = min(abs(int(np.int8(2 * (seen[a, b, 1] - normal)))), 2 * _SHARP_BEND)
            total += TURNS[slip].real * Single(min(clarity, seen[a, b, 2]) * (_SHARP_BEND + bend))
    return np.float64(total) / (255 * _SHARP_BEND)


@kernel(inline="always")
def _facing(phase: int, normal: int, wanted: int) -> np.int64:
    """Return a phase that is counted along `normal` as counted along `wanted`."""
    return np.int64(phase) if abs(np.int8(normal - wanted)) < TURN // 4 else -np.int64(phase)
