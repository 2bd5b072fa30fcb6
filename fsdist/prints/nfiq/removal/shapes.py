"""Minutiae whose contour is not that of a long, even ridge or valley."""

import math

import numpy as np

from fsdist.prints.nfiq.blocks import Binary, Flags
from fsdist.prints.nfiq.candidates.contours import (
    ANTICLOCKWISE,
    CLOCKWISE,
    FULL,
    HIT,
    VOID,
    squared_distance,
    trace,
)
from fsdist.prints.nfiq.candidates.lines import colour_changes
from fsdist.prints.nfiq.compiling import kernel, subroutine
from fsdist.prints.nfiq.minutiae import BIFURCATION, Minutia, Minutiae, is_erased, point_of
from fsdist.prints.nfiq.rounding import quantised

_LONGEST_RIM_OF_A_HOLE = 15  # steps

_NEAR_STEPS, _FAR_STEPS = 10, 20
_MOST_WIDTH_IN_LOW_FLOW = 20  # pixels
_MOST_FLARE = 2


def on_small_holes(minutiae: Minutiae, binary: Binary) -> Flags:
    """Flag the bifurcations that are only a pinhole in a ridge."""
    flags = minutiae["kind"] == BIFURCATION
    _confirm_holes(minutiae, binary, flags)
    return flags


@kernel
def _confirm_holes(minutiae: Minutiae, binary: Binary, flags: Flags) -> None:
    for index in range(len(minutiae)):
        if flags[index]:
            start = point_of(minutiae[index])
            outcome = trace(binary, start, CLOCKWISE, _LONGEST_RIM_OF_A_HOLE, start).outcome
            flags[index] = outcome in (HIT, VOID)


def malformed(minutiae: Minutiae, binary: Binary, low_flow: Flags) -> Flags:
    """Flag the minutiae whose ridge or valley is too short, too wide, or flares out."""
    flags = np.empty(len(minutiae), np.bool_)
    _flag_malformed(minutiae, binary, low_flow, flags)
    return flags


@kernel
def _flag_malformed(minutiae: Minutiae, binary: Binary, low_flow: Flags, flags: Flags) -> None:
    for index in range(len(minutiae)):
        flags[index] = _is_malformed(binary, minutiae[index], low_flow[index])


@subroutine
def _is_malformed(binary: Binary, minutia: Minutia, low_flow: bool) -> bool:
    """Follow both flanks from the tip, and measure the width between them near it and far off."""
    tip = point_of(minutia)
    near_left = trace(binary, tip, ANTICLOCKWISE, _NEAR_STEPS, tip)
    near_right = trace(binary, tip, CLOCKWISE, _NEAR_STEPS, tip)
    left = trace(binary, near_left.end, ANTICLOCKWISE, _FAR_STEPS - _NEAR_STEPS, tip)
    right = trace(binary, near_right.end, CLOCKWISE, _FAR_STEPS - _NEAR_STEPS, tip)
    if left.outcome != FULL or right.outcome != FULL:
        return True
    near_width = math.sqrt(squared_distance(near_left.end, near_right.end))
    far_width = math.sqrt(squared_distance(left.end, right.end))
    if near_width == 0 or far_width == 0 or (low_flow and far_width > _MOST_WIDTH_IN_LOW_FLOW):
        return True
    if quantised(far_width / near_width) <= _MOST_FLARE:
        return False
    return is_erased(binary, minutia) or colour_changes(binary, left.end, right.end) > 0
