"""Walking along the border between ridge and valley."""

from typing import NamedTuple

import numpy as np

from fsdist.prints.nfiq.blocks import Binary, Integers
from fsdist.prints.nfiq.compiling import subroutine

# The eight pixels around a pixel, clockwise from north.
NORTH, EAST, SOUTH, WEST = 0, 2, 4, 6
AROUND_X = np.array([0, 1, 1, 1, 0, -1, -1, -1])
AROUND_Y = np.array([-1, -1, 0, 1, 1, 1, 0, -1])

CLOCKWISE, ANTICLOCKWISE = 1, -1

# How a trace ends: after all its steps, on its target, at a dead end, or with no border to follow.
FULL, HIT, SHORT, VOID = range(4)


class Point(NamedTuple):
    """A pixel on a contour."""

    x: int
    y: int
    side: int  # where the pixel of the other colour is: NORTH, EAST, SOUTH or WEST


class Trace(NamedTuple):
    outcome: int
    steps: int  # not counting one that hit the target
    end: Point


Contour = Integers  # one point a row, in anticlockwise order


@subroutine
def is_inside(binary: Binary, x: int, y: int) -> bool:
    return (x >= 0) & (x < binary.shape[1]) & (y >= 0) & (y < binary.shape[0])


@subroutine
def same_pixel(first: Point, second: Point) -> bool:
    return (first.x == second.x) & (first.y == second.y)


@subroutine
def pixels_apart(first: Point, second: Point) -> int:
    """Count the fewest steps, straight or diagonal, from one pixel to the other."""
    return max(abs(second.x - first.x), abs(second.y - first.y))


@subroutine
def squared_distance(first: Point, second: Point) -> int:
    dx, dy = second.x - first.x, second.y - first.y
    return dx * dx + dy * dy


@subroutine
def across(point: Point) -> Point:
    """Return the same place on the contour, seen from the other colour."""
    x, y, side = point
    return Point(x + AROUND_X[side], y + AROUND_Y[side], (side + 4) % 8)


@subroutine
def step(binary: Binary, point: Point, sense: int) -> Point:
    """Return the next point of the contour, or `point` itself at a dead end.

    Looking round from the point's side, that is the first pixel where its own colour resumes.
    One that touches only by a corner does not count.
    """
    x, y, side = point
    own = binary[y, x]
    other = before = binary[y + AROUND_Y[side], x + AROUND_X[side]]
    for turn in range(1, 9):
        way = (side + sense * turn) % 8
        to_x, to_y = x + AROUND_X[way], y + AROUND_Y[way]
        if not is_inside(binary, to_x, to_y):
            break
        colour = binary[to_y, to_x]
        if colour == own and before == other:
            if way % 2 == 0:
                return Point(to_x, to_y, (way - 2 * sense) % 8)
            after = (way + sense) % 8
            if binary[y + AROUND_Y[after], x + AROUND_X[after]] == own:
                return Point(to_x, to_y, (way - 3 * sense) % 8)
        before = colour
    return point


@subroutine
def is_void(binary: Binary, point: Point) -> bool:
    """Tell whether an erasure has taken away the border that `point` lay on."""
    beside = across(point)
    return binary[point.y, point.x] == binary[beside.y, beside.x]


@subroutine
def steps_to(binary: Binary, start: Point, sense: int, most_steps: int, target: Point) -> int:
    """Count the steps along the contour to the pixel of `target`, or give 0 if it is too far."""
    point, steps = start, 0
    while steps + pixels_apart(point, target) <= most_steps:
        previous, point = point, step(binary, point, sense)
        steps += 1
        if same_pixel(point, previous):
            break
        if same_pixel(point, target):
            return steps
    return 0


@subroutine
def trace(binary: Binary, start: Point, sense: int, length: int, target: Point) -> Trace:
    """Follow the contour for `length` steps, or until it lands on the pixel of `target`."""
    if is_void(binary, start):
        return Trace(VOID, 0, start)
    point = start
    for steps in range(length):
        following = step(binary, point, sense)
        if same_pixel(following, point):
            return Trace(SHORT, steps, point)
        if same_pixel(following, target):
            return Trace(HIT, steps, point)
        point = following
    return Trace(FULL, length, point)


@subroutine
def list_points(
    binary: Binary, start: Point, sense: int, steps: int, contour: Contour, index: int
) -> None:
    """Write `start` to `contour[index]`, and the points of a trace from it before or after."""
    point = start
    for taken in range(steps + 1):
        if taken:
            point = step(binary, point, sense)
        row = index - sense * taken
        contour[row, 0], contour[row, 1], contour[row, 2] = point


@subroutine
def point_at(contour: Contour, index: int) -> Point:
    return Point(contour[index, 0], contour[index, 1], contour[index, 2])
