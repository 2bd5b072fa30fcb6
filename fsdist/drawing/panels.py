"""A picture as an image with lines over it, before it has a size or a file format."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np


class Pen(NamedTuple):
    colour: str
    width: float
    """In pixels, at any size of the picture."""
    legend: str = ""


class Stroke(NamedTuple):
    pen: Pen
    points: np.ndarray
    """(across, down) of each, from 0 to 1. NaN leaves a gap."""
    ring: float = 0
    """With this radius, as a share of the width, the points are ringed and not joined."""

    def runs(self) -> list[np.ndarray]:
        """Return the stretches between the gaps."""
        is_known = np.isfinite(self.points).all(axis=1)
        ends = np.flatnonzero(np.diff(is_known, prepend=False, append=False))
        return [self.points[start:end] for start, end in ends.reshape(-1, 2)]


class Label(NamedTuple):
    text: str
    across: float
    down: float
    """The place of the text's middle, from 0 to 1."""


class Panel(NamedTuple):
    title: str
    detail: str
    aspect: float
    """Width over height. The image is stretched to it."""
    image: np.ndarray | None
    """Grey levels, or the RGB colours of a map's cells, which are not blended."""
    strokes: Sequence[Stroke] = ()
    labels: Sequence[Label] = ()


Rows = Sequence[Sequence[Panel]]

LABEL_COLOUR = "#5f6b7a"
LABEL_SIZE = 0.032  # of the panel's width


def legend_of(panels: Iterable[Panel]) -> dict[str, str]:
    """Return the colour of each kind of line that needs a word."""
    pens = (stroke.pen for panel in panels for stroke in panel.strokes)
    return {pen.legend: pen.colour for pen in pens if pen.legend}
