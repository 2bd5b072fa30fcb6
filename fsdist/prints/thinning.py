"""The ridges as paths one pixel wide."""

import numpy as np
from numpy.typing import NDArray

from fsdist.compiling import kernel
from fsdist.prints.ridge_map import BLOCK, Floats, RidgeMap

Mask = NDArray[np.uint8]
Indices = NDArray[np.int64]
Word = np.uint64
Words = NDArray[np.uint64]

_REACH = 3  # pixels of smoothing each way along a ridge, which closes its pores
_MOST_LAYERS = 8  # of pixels peeled from each side; what is wider is a blot


def ridge_paths(ridges: RidgeMap, least_steps: int) -> tuple[Indices, Indices]:
    """Return the (row, column) of all paths end to end, and the index at which each ends."""
    reach = np.arange(1, _REACH + 1, dtype=np.float32)[:, None, None]
    down = np.rint(reach * np.sin(ridges.direction)).astype(np.int64)
    over = np.rint(reach * np.cos(ridges.direction)).astype(np.int64)
    mask = _dark_lines(ridges.smooth, down, over, np.where(ridges.touched, ridges.mean, 0))
    pixels, ends = _follow(thinned(mask).ravel(), mask.shape[1], least_steps)
    return np.stack(np.divmod(pixels, mask.shape[1]), axis=1), ends


def thinned(mask: Mask) -> Mask:
    """Thin a mask of zeros and ones with an empty border, as Guo and Hall (1989) do."""
    rows, columns = mask.shape
    bits = np.zeros((rows + 2, -(-columns // 64) * 8), np.uint8)
    bits[1:-1, : -(-columns // 8)] = np.packbits(mask, axis=1, bitorder="little")
    words = bits.view(np.uint64).ravel()
    spare = np.zeros_like(words)
    for _ in range(_MOST_LAYERS):
        _peel(words, spare, bits.shape[1] // 8, False)
        _peel(spare, words, bits.shape[1] // 8, True)
    return np.unpackbits(bits[1:-1], axis=1, count=columns, bitorder="little")


@kernel(fastmath=True)
def _dark_lines(smooth: Floats, down: Indices, over: Indices, level: Floats) -> Mask:
    """Mark pixels whose mean along the ridge is under their block's level. Borders stay empty."""
    rows, columns = smooth.shape
    flat = smooth.ravel()
    mask = np.zeros((rows, columns), np.uint8)
    for row in range(level.shape[0]):
        for column in range(level.shape[1]):
            limit = (2 * _REACH + 1) * level[row, column]
            if limit == 0:
                continue
            near = down[0, row, column] * columns + over[0, row, column]
            middle = down[1, row, column] * columns + over[1, row, column]
            far = down[2, row, column] * columns + over[2, row, column]
            for y in range(max(row * BLOCK, _REACH), min((row + 1) * BLOCK, rows - _REACH)):
                left = max(column * BLOCK, _REACH)
                for x in range(left, min((column + 1) * BLOCK, columns - _REACH)):
                    here = y * columns + x
                    total = flat[np.uint64(here)]
                    for step in (near, middle, far):
                        total += flat[np.uint64(here + step)] + flat[np.uint64(here - step)]
                    mask[y, x] = total < limit
    return mask


@kernel
def _peel(words: Words, peeled: Words, width: int, turned: bool) -> None:
    """One pass, over 64 pixels at a time. The second of each pair is turned by half."""
    for index in range(width + 1, len(words) - width - 1):
        nw, n, ne = _with_neighbours(words, index - width)
        w, centre, e = _with_neighbours(words, index)
        sw, s, se = _with_neighbours(words, index + width)
        shielded = (n | ne | ~se) & e if turned else (s | sw | ~nw) & w
        some, several, _ = _tally(~n & (ne | e), ~e & (se | s), ~s & (sw | w), ~w & (nw | n))
        _, several_before, all_before = _tally(nw | n, ne | e, se | s, sw | w)
        _, several_after, all_after = _tally(n | ne, e | se, s | sw, w | nw)
        splits_nothing = some & ~several
        is_no_end = several_before & several_after & ~(all_before & all_after)
        peeled[index] = centre & ~(splits_nothing & is_no_end & ~shielded)


@kernel
def _with_neighbours(words: Words, index: int) -> tuple[Word, Word, Word]:
    """A word's pixels, between those to their west and those to their east."""
    one, rest = np.uint64(1), np.uint64(63)
    word = words[index]
    return word << one | words[index - 1] >> rest, word, word >> one | words[index + 1] << rest


@kernel
def _tally(a: Word, b: Word, c: Word, d: Word) -> tuple[Word, Word, Word]:
    """Bit by bit, whether any, several and all of four are set."""
    return a | b | c | d, (a & b) | (c & d) | ((a | b) & (c | d)), a & b & c & d


@kernel
def _follow(skeleton: Mask, width: int, least_steps: int) -> tuple[Indices, Indices]:
    """Walk the skeleton, erasing it. At a fork one branch goes on and the other starts anew."""
    steps = (1, -1, width, -width, width + 1, width - 1, 1 - width, -1 - width)
    path = np.empty(len(skeleton), np.int64)
    ends = np.empty(len(skeleton) // least_steps + 1, np.int64)
    paths = length = 0
    for seed in range(len(skeleton)):
        if not skeleton[seed]:
            continue
        start = length
        skeleton[seed], path[length] = 0, seed
        length += 1
        for _ in range(2):  # a seed may lie in the middle of its ridge
            for index in range((length - start) // 2):
                first, last = start + index, length - 1 - index
                path[first], path[last] = path[last], path[first]
            moved = True
            while moved:
                moved = False
                for step in steps:
                    onward = path[length - 1] + step
                    if skeleton[onward]:
                        skeleton[onward], path[length], moved = 0, onward, True
                        length += 1
                        break
        if length - start > least_steps:
            ends[paths] = length
            paths += 1
        else:
            length = start
    return path[:length], ends[:paths]
