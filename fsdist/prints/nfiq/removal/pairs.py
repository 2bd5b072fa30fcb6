"""False minutiae that come in pairs, close together and pointing opposite ways."""

import numpy as np

from fsdist.prints.nfiq.blocks import Binary, Flags, steps_apart
from fsdist.prints.nfiq.candidates.contours import (
    ANTICLOCKWISE,
    CLOCKWISE,
    Contour,
    across,
    is_void,
    list_points,
    squared_distance,
    steps_to,
)
from fsdist.prints.nfiq.candidates.lines import colour_changes
from fsdist.prints.nfiq.candidates.loops import erase
from fsdist.prints.nfiq.compiling import kernel, subroutine
from fsdist.prints.nfiq.minutiae import (
    FULL_TURN,
    HALF_TURN,
    Minutia,
    Minutiae,
    heading,
    is_erased,
    point_of,
)

ISLANDS, HOOKS, OVERLAPS = range(3)
_REACH = (16, 16, 8)  # pixels, for each of those

_LEAST_STEPS_TO_OPPOSE = 12
_MOST_CONTOUR_STEPS = 30
_SURE_OVERLAP = 6  # pixels
_MOST_CHANGES_IN_AN_OVERLAP = 2

# Which of a pair are false.
_NEITHER, _LEADER, _BOTH = range(3)


def false_pairs(minutiae: Minutiae, binary: Binary, flaw: int) -> Flags:
    """Flag the ends of ISLANDS (which are erased), HOOKS or OVERLAPS. Minutiae come top down."""
    false = np.zeros(len(minutiae), np.bool_)
    _meet_in_pairs(minutiae, binary, flaw, np.empty((2 * _MOST_CONTOUR_STEPS, 3), np.int64), false)
    return false


@kernel
def _meet_in_pairs(
    minutiae: Minutiae, binary: Binary, flaw: int, loop: Contour, false: Flags
) -> None:
    """Each minutia that still stands leads in turn, and meets those just below it."""
    reach = _REACH[flaw]
    for first in range(len(minutiae)):
        if false[first]:
            continue
        leader = minutiae[first]
        for second in range(first + 1, len(minutiae)):
            partner = minutiae[second]
            below, aside = partner["y"] - leader["y"], abs(partner["x"] - leader["x"])
            if below <= reach < aside and not is_erased(binary, partner):
                continue  # by far the commonest case, and none of the rules below would act
            if flaw == ISLANDS and partner["kind"] != leader["kind"]:
                continue
            if is_erased(binary, leader):
                break
            false[second] |= is_erased(binary, partner)
            if false[second]:
                continue
            if below > reach:
                break
            if not _are_opposed(leader, partner, reach):
                continue
            verdict = _judge(binary, leader, partner, flaw, loop)
            if verdict == _BOTH:
                false[first] = false[second] = True
            elif verdict == _LEADER:
                false[first] = True
                break


@subroutine
def _are_opposed(leader: Minutia, partner: Minutia, reach: int) -> bool:
    near = squared_distance(point_of(leader), point_of(partner)) <= reach * reach
    steps = steps_apart(leader["direction"], partner["direction"], FULL_TURN)
    return near and steps >= _LEAST_STEPS_TO_OPPOSE


@subroutine
def _judge(binary: Binary, leader: Minutia, partner: Minutia, flaw: int, loop: Contour) -> int:
    if flaw == ISLANDS:
        return _erase_island(binary, leader, partner, loop)
    if leader["kind"] != partner["kind"]:
        return _BOTH if flaw == HOOKS and _is_hook(binary, leader, partner) else _NEITHER
    return _BOTH if flaw == OVERLAPS and _is_overlap(binary, leader, partner) else _NEITHER


@subroutine
def _erase_island(binary: Binary, leader: Minutia, partner: Minutia, loop: Contour) -> int:
    """An island is a scrap of ridge, or a lake one of valley, with a minutia at each end."""
    start, far_end = point_of(leader), point_of(partner)
    if is_void(binary, start):
        return _LEADER
    out = steps_to(binary, start, CLOCKWISE, _MOST_CONTOUR_STEPS, far_end)
    if not out:
        return _NEITHER
    if is_void(binary, far_end):
        return _LEADER
    home = steps_to(binary, far_end, CLOCKWISE, _MOST_CONTOUR_STEPS, start)
    if not home:
        return _NEITHER
    list_points(binary, start, CLOCKWISE, out - 1, loop, out + home - 1)
    list_points(binary, far_end, CLOCKWISE, home - 1, loop, home - 1)
    erase(binary, loop[: out + home])
    return _BOTH


@subroutine
def _is_hook(binary: Binary, leader: Minutia, partner: Minutia) -> bool:
    """A hook is a spur on the side of a ridge: an ending and a bifurcation on one contour."""
    start, target = across(point_of(leader)), point_of(partner)
    return (
        steps_to(binary, start, CLOCKWISE, _MOST_CONTOUR_STEPS, target) > 0
        or steps_to(binary, start, ANTICLOCKWISE, _MOST_CONTOUR_STEPS, target) > 0
    )


@subroutine
def _is_overlap(binary: Binary, leader: Minutia, partner: Minutia) -> bool:
    """An overlap is a break in a ridge or valley: two ends that face each other across a gap."""
    start, end = point_of(leader), point_of(partner)
    ahead = (leader["direction"] + HALF_TURN) % FULL_TURN
    off_course = steps_apart(heading(end.x - start.x, end.y - start.y), ahead, FULL_TURN)
    facing = off_course <= HALF_TURN // 2 or squared_distance(start, end) <= _SURE_OVERLAP**2
    return facing and colour_changes(binary, start, end) <= _MOST_CHANGES_IN_AN_OVERLAP
