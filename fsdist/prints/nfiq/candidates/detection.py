"""Finding candidate minutiae.

Two neighbouring rows are read side by side, and later two columns. Where one of them has a run of
ridge or valley that the other lacks, that ridge or valley ends.
"""

import numpy as np

from fsdist.prints.nfiq.blocks import INVALID, Binary, BlockMaps, DirectionMap, Flags, flush_block
from fsdist.prints.nfiq.candidates.bends import CONTOUR_POINTS, move_to_tip
from fsdist.prints.nfiq.candidates.contours import EAST, NORTH, SOUTH, WEST, Contour, Point, across
from fsdist.prints.nfiq.candidates.twins import Register, admit
from fsdist.prints.nfiq.compiling import kernel, subroutine
from fsdist.prints.nfiq.minutiae import (
    BIFURCATION,
    HALF_TURN,
    RIDGE_ENDING,
    Minutia,
    Minutiae,
    move,
)

_PIXELS_PER_CANDIDATE = 64  # a first guess at the room needed; a poor print has about 100
_OUT_OF_ROOM = -1
_NO_KIND = -1


def _kind_of_run(before: int, run: int, after: int) -> int:
    """Judge a run by the pairs of colours in it and on either side, each as two bits."""
    if run not in (0b01, 0b10) or run in (before, after):
        return _NO_KIND
    if before == after == 0b00:
        return RIDGE_ENDING
    return BIFURCATION if before and after else _NO_KIND


_KINDS = np.array([_kind_of_run(*pairs) for pairs in np.ndindex(4, 4, 4)])
# The same table as one bit an entry, which is quicker to ask at every pixel.
_MINUTIA_BITS = np.uint64(sum(1 << int(history) for history in np.flatnonzero(_KINDS != _NO_KIND)))


def detect_minutiae(binary: Binary, maps: BlockMaps) -> tuple[Minutiae, Binary]:
    """Return the candidates in the order found, and the image without the specks that were met."""
    contour = np.empty((CONTOUR_POINTS, 3), np.int64)
    room = binary.size // _PIXELS_PER_CANDIDATE
    while True:
        register, edited = Register.empty(room, binary.shape), binary.copy()
        count = _scan(edited, maps.direction, maps.high_curvature, contour, register)
        if count != _OUT_OF_ROOM:
            return register.minutiae[:count][register.listed[:count]], edited
        room *= 4


@kernel
def _scan(
    binary: Binary,
    direction: DirectionMap,
    high_curvature: Flags,
    contour: Contour,
    register: Register,
) -> int:
    """Enter candidates in the register, and return how many. Erasures take effect at once."""
    height, width = binary.shape
    count = 0
    for horizontal in (True, False):
        lines = binary if horizontal else binary.T
        for line in range(len(lines) - 1):
            end = 0
            while True:
                kind, start, end = _next_run(lines[line], lines[line + 1], end)
                if kind == _NO_KIND:
                    break
                middle = (start + end + 1) // 2
                point = Point(middle, line, SOUTH) if horizontal else Point(line, middle, EAST)
                if binary[point.y, point.x] != kind:
                    point = across(point)
                block = flush_block(point.y, height), flush_block(point.x, width)
                if direction[block] == INVALID:
                    continue
                if count == len(register.minutiae):
                    return _OUT_OF_ROOM
                candidate = register.minutiae[count]
                _describe(candidate, point, kind, direction[block])
                if high_curvature[block] and not move_to_tip(binary, candidate, contour):
                    continue
                if admit(register, count, binary, _cuts_across(horizontal, direction[block])):
                    count += 1
    return count


@subroutine
def _next_run(first: Binary, second: Binary, after: int) -> tuple[int, int, int]:
    """Return the kind, start and end of the next run that is a minutia and starts past `after`."""
    first, second = first[after:], second[after:]
    pair = 2 * first[0] + second[0]
    history = pair * 0b010101  # the pairs of the last three runs
    for end in range(len(first) - 1):
        previous, pair = pair, 2 * first[end + 1] + second[end + 1]
        # Runs end at random, so this is written without a branch for it.
        changed = pair != previous
        history = (history << (2 * changed)) | pair
        if changed & (_MINUTIA_BITS >> (history & 0b111111)):
            start = end
            while 2 * first[start - 1] + second[start - 1] == previous:
                start -= 1
            return _KINDS[history & 0b111111], after + start, after + end
    return _NO_KIND, 0, 0


@subroutine
def _describe(candidate: Minutia, point: Point, kind: int, block_direction: int) -> None:
    """Of the two ways along the block's direction, a minutia takes the one into its own colour."""
    if point.side == EAST or point.side == WEST:
        reverse = point.side == EAST
    else:
        reverse = (point.side == NORTH) == (block_direction <= HALF_TURN // 2)
    move(candidate, point)
    candidate["direction"] = block_direction + HALF_TURN * reverse
    candidate["kind"] = kind


@subroutine
def _cuts_across(horizontal: bool, block_direction: int) -> bool:
    """A scan across the ridges places a minutia better than one along them."""
    return horizontal != (5 <= block_direction <= 12)
