"""The ridges as paths one pixel wide."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fsdist.prints.ridge_map import BLOCK, Floats, RidgeMap

Mask = NDArray[np.uint8]
Indices = NDArray[np.int64]

_REACH = 3  # pixels of smoothing each way along a ridge, which closes its pores
_MOST_PASSES = 16  # two for each layer of pixels; what is wider is a blot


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
    pixels, spare = mask.ravel().copy(), np.zeros(mask.size, np.uint8)
    width = mask.shape[1]
    for _ in range(_MOST_PASSES // 2):
        before = np.count_nonzero(pixels)
        _peel(pixels, spare, width, 1)
        _peel(spare, pixels, width, -1)
        if np.count_nonzero(pixels) == before:
            break
    return pixels.reshape(mask.shape)


@njit(cache=True, nogil=True, fastmath=True)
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


@njit(cache=True, nogil=True)
def _peel(pixels: Mask, peeled: Mask, width: int, side: int) -> None:
    """One pass, free of branches so that it vectorises. `side` -1 turns it by half."""
    first, up = width + 1, side * width
    centre, target = pixels[first:], peeled[first:]
    north, south = pixels[first - up :], pixels[first + up :]
    east, west = pixels[first + side :], pixels[first - side :]
    north_east, south_west = pixels[first - up + side :], pixels[first + up - side :]
    north_west, south_east = pixels[first - up - side :], pixels[first + up + side :]
    for i in range(len(pixels) - 2 * first):
        n, ne, e, se = north[i], north_east[i], east[i], south_east[i]
        s, sw, w, nw = south[i], south_west[i], west[i], north_west[i]
        crossings = np.uint8((~n & (ne | e)) + (~e & (se | s)) + (~s & (sw | w)) + (~w & (nw | n)))
        before = np.uint8((nw | n) + (ne | e) + (se | s) + (sw | w))
        after = np.uint8((n | ne) + (e | se) + (s | sw) + (w | nw))
        neighbours = min(before, after)
        shielded = np.uint8((s | sw | ~nw) & w)
        spare = (crossings == 1) & (neighbours >= 2) & (neighbours <= 3) & (shielded == 0)
        target[i] = centre[i] & np.uint8(not spare)


@njit(cache=True, nogil=True)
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
