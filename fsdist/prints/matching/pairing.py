"""Which minutia of one print is which of the other.

Minutiae with like surroundings are candidates. Candidates that agree on how one print lies on the
other support each other, and the best supported start an alignment. Skin stretches, so the
alignment is a turn and a shift, and then a smooth warp through the pairs found so far.

Points are (X to TRUST, minutia), as a gallery has them.
"""

import math

import numpy as np
from numpy.typing import NDArray

from fsdist.compiling import kernel
from fsdist.prints.matching.flow import Floats
from fsdist.prints.matching.galleries import COS, SIN, TRUST, X, Y

Indices = NDArray[np.int32]
Single = np.float32

_ZERO, _HALF, _ONE = Single(0), Single(0.5), Single(1)  # Python's would double every sum's width
_CANDIDATES = 32  # the work grows with their square, and twice as many are no more accurate
_NONE = np.int32(-(2**31))
_FULL_LIKENESS = Single(280)  # about that of a true pair in clean prints
_CHANCE, _LEAST_WORTH = Single(0.3), Single(0.1)  # the worth at a likeness of 0, and below

# Two candidates agree within these: pixels, a share of the way between them, and radians.
_SLACK, _STRETCH, _TWIST = Single(10), Single(0.22), Single(0.5)
_NEARBY = Single(110)  # pixels: further apart, they say half as much for each other

# Two minutiae pair within these: pixels near other pairs, pixels far from any, and radians.
_NEAR_REACH, _FAR_REACH, _PAIR_TWIST = Single(11), Single(20), Single(0.6)
_ALONG = Single(0.4)  # a minutia slides along its ridge, so a miss that way counts this little
_BEND = Single(32)  # pixels over which a pair pulls the warp with it
_STIFFNESS = Single(0.04)  # the pull of the plain turn and shift, where a pair's is up to 1
_LEVER = Single(20)  # pixels: a minutia's direction tells the turn as a point this far off does


@kernel
def nominees(alike: Indices, their_count: int) -> Indices:
    """Return (likeness, ours, theirs) in one integer, for each minutia and the one most like it.

    So a single maximum finds all three, and sorts by likeness.
    """
    count, width = alike.shape
    best_ours, found = np.full(width, _NONE, np.int32), np.empty(count + width, np.int32)
    for ours in range(count):
        best = _NONE
        for theirs in range(width):
            packed = np.int32(alike[ours, theirs] << 16 | ours << 8 | theirs)
            packed = packed if theirs < their_count else _NONE
            best, best_ours[theirs] = max(best, packed), max(best_ours[theirs], packed)
        found[ours] = best
    total = count
    for theirs in range(their_count):
        found[total] = best_ours[theirs]
        total += found[best_ours[theirs] >> 8 & 255] != best_ours[theirs]
    return found[:total]


@kernel
def candidates(nominated: Indices) -> Indices:
    """Return rows of (ours, theirs, likeness) for the likeliest nominees."""
    kept = np.empty((_CANDIDATES + 1, 3), np.int32)
    for packed in nominated:
        rank = np.int32(0)
        for other in range(len(nominated)):
            rank = np.int32(rank + (nominated[other] > packed))
        rank = min(rank, np.int32(_CANDIDATES))
        kept[rank, 0], kept[rank, 1], kept[rank, 2] = packed >> 8 & 255, packed & 255, packed >> 16
    return kept[: min(_CANDIDATES, len(nominated))]


@kernel(fastmath=True)
def agreement(ours: Floats, theirs: Floats, pairs: Indices) -> tuple[Floats, Floats]:
    """Return how well each two candidates agree, from 0 to 1, and each one's support.

    Support is a candidate's own worth, times that of those that agree with it, times theirs.
    """
    count = len(pairs)
    table = np.zeros((8, -(-count // 16) * 16), np.float32)
    x, y, u, v = table[0], table[1], table[2], table[3]
    cos, sin, worth, backing = table[4], table[5], table[6], table[7]
    for index in range(count):
        i, j = pairs[index, 0], pairs[index, 1]
        x[index], y[index], u[index], v[index] = ours[X, i], ours[Y, i], theirs[X, j], theirs[Y, j]
        cos[index] = theirs[COS, j] * ours[COS, i] + theirs[SIN, j] * ours[SIN, i]
        sin[index] = theirs[SIN, j] * ours[COS, i] - theirs[COS, j] * ours[SIN, i]
        worth[index] = max(_LEAST_WORTH, _CHANCE + Single(pairs[index, 2]) / _FULL_LIKENESS)
        worth[index] *= math.sqrt(ours[TRUST, i] * theirs[TRUST, j])

    agree = np.empty((count, len(x)), np.float32)
    for a in range(count):
        xa, ya, ua, va, cos_a, sin_a = x[a], y[a], u[a], v[a], cos[a], sin[a]
        total = _ZERO
        for b in range(len(x)):
            dx, dy, du, dv = x[b] - xa, y[b] - ya, u[b] - ua, v[b] - va
            c, s = (cos_a + cos[b]) * _HALF, (sin_a + sin[b]) * _HALF
            apart = _square(dx, dy)
            miss = _square(c * dx - s * dy - du, s * dx + c * dy - dv)
            miss /= _SLACK * _SLACK + _STRETCH * _STRETCH * apart
            miss += _square(cos_a - cos[b], sin_a - sin[b]) / (_TWIST * _TWIST)
            fit = max(_ZERO, _ONE - miss) / (_ONE + apart / (_NEARBY * _NEARBY))
            # Two candidates that share a minutia cannot both be right.
            fit = fit if min(apart, _square(du, dv)) > 0 and b < count else _ZERO
            agree[a, b] = fit
            total += fit * worth[b]
        backing[a] = total * worth[a]
    support = np.empty(count, np.float32)
    for a in range(count):
        total = _ZERO
        for b in range(len(x)):
            total += agree[a, b] * backing[b]
        support[a] = total * worth[a]
    return agree, support


@kernel(fastmath=True, inline="always")
def _square(x: Single, y: Single) -> Single:
    return x * x + y * y


@kernel(fastmath=True)
def aligned(
    ours: Floats, theirs: Floats, mates: Indices, weights: Floats
) -> tuple[complex, complex, Floats]:
    """Return the turn and shift that best lay ours on their mates, and the anchors of the warp.

    An anchor is a pair's x and y, what the turn and shift leave to go in each, and its weight.
    """
    total, our_middle, their_middle, count = 1e-9, 0j, 0j, 0
    for i in range(len(weights)):
        if weights[i] > 0:
            total += weights[i]
            our_middle += weights[i] * _place(ours, i)
            their_middle += weights[i] * _place(theirs, mates[i])
            count += 1
    our_middle, their_middle = our_middle * (1 / total), their_middle * (1 / total)
    turn = 1e-9 + 0j
    for i in range(len(weights)):
        if weights[i] > 0:
            j = mates[i]
            arms = (_place(theirs, j) - their_middle) * (_place(ours, i) - our_middle).conjugate()
            headings = complex(theirs[COS, j], theirs[SIN, j]) * complex(
                ours[COS, i], -ours[SIN, i]
            )
            turn += weights[i] * (arms + _LEVER * _LEVER * headings)
    turn *= 1 / math.sqrt(turn.real**2 + turn.imag**2)
    shift = their_middle - turn * our_middle

    anchors = np.empty((count, 5), np.float32)
    for i in range(len(weights)):
        if weights[i] > 0:
            count -= 1
            rest = _place(theirs, mates[i]) - turn * _place(ours, i) - shift
            anchors[count, 0], anchors[count, 1] = ours[X, i], ours[Y, i]
            anchors[count, 2], anchors[count, 3], anchors[count, 4] = (
                rest.real,
                rest.imag,
                weights[i],
            )
    return turn, shift, anchors


@kernel(fastmath=True, inline="always")
def _place(points: Floats, index: int) -> complex:
    return complex(points[X, index], points[Y, index])


@kernel(fastmath=True)
def warped(points: Floats, count: int, turn: complex, shift: complex, anchors: Floats) -> Floats:
    """Return the X and Y to which the first `count` points go, and how firmly anchors hold them.

    No anchor moves its own minutia, so a pair has to earn its place from the others.
    """
    moved = np.zeros((3, points.shape[1]), np.float32)
    width = min(-(-count // 16) * 16, points.shape[1])
    for anchor in range(len(anchors)):
        x, y, weight = anchors[anchor, 0], anchors[anchor, 1], anchors[anchor, 4]
        rest_x, rest_y = anchors[anchor, 2], anchors[anchor, 3]
        for i in range(width):
            apart = _square(points[X, i] - x, points[Y, i] - y) / (_BEND * _BEND)
            pull = weight / ((_ONE + apart) * (_ONE + apart)) if apart > 0 else _ZERO
            moved[X, i] += pull * rest_x
            moved[Y, i] += pull * rest_y
            moved[2, i] += pull
    cos, sin = Single(turn.real), Single(turn.imag)
    for i in range(width):
        x, y, hold = points[X, i], points[Y, i], moved[2, i] + _STIFFNESS
        moved[X, i] = moved[X, i] / hold + cos * x - sin * y + Single(shift.real)
        moved[Y, i] = moved[Y, i] / hold + sin * x + cos * y + Single(shift.imag)
        moved[2, i] = hold
    return moved


@kernel(fastmath=True)
def pair_up(
    ours: Floats,
    moved: Floats,
    turn: complex,
    theirs: Floats,
    their_count: int,
    mates: Indices,
    weights: Floats,
) -> None:
    """Give each of ours the nearest of theirs, unless another is nearer to that one."""
    owners = np.full(their_count, -1, np.int32)
    width = -(-their_count // 16) * 16
    for i in range(len(weights)):
        x, y = moved[X, i], moved[Y, i]
        heading = turn * complex(ours[COS, i], ours[SIN, i])
        cos, sin = Single(heading.real), Single(heading.imag)
        reach = _NEAR_REACH * _NEAR_REACH + _FAR_REACH * _FAR_REACH * _STIFFNESS / moved[2, i]
        # The miss and the index share an integer, so that one minimum finds both.
        best = np.int32(1024 << 8)
        for j in range(width):
            dx, dy = theirs[X, j] - x, theirs[Y, j] - y
            along, across = dx * cos + dy * sin, dx * sin - dy * cos
            miss = (_ALONG * along * along + across * across) / reach
            miss += _square(theirs[COS, j] - cos, theirs[SIN, j] - sin) / (
                _PAIR_TWIST * _PAIR_TWIST
            )
            best = min(best, np.int32(np.int32(min(miss, _ONE) * Single(1024)) << 8 | j))
        mate, fit = best & 255, _ONE - Single(best >> 8) / Single(1024)
        mates[i], weights[i] = mate, fit * fit
        if fit > 0:
            rival = owners[mate]
            if rival >= 0 and weights[rival] >= weights[i]:
                weights[i] = 0
                continue
            if rival >= 0:
                weights[rival] = 0
            owners[mate] = i
