"""What there is to see of one scan, in a report or from `show`."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fsdist.drawing.panels import Panel, Rows
from fsdist.drawing.scans import map_panel
from fsdist.errors import DamagedData, ScanError
from fsdist.variables.variable import Variable

_MOST_OWN_MAPS = 4  # one row
_MAP_ASPECTS = (0.5, 3)


class Picture(NamedTuple):
    rows: Rows
    thumbnail: tuple[int, int]
    """The row and place of the panel that stands for the scan."""
    notes: list[str]


def problem_of(error: ScanError) -> str:
    # A source that has changed or gone is damage too, and its error names another cure.
    advice = " Run `fsdist verify`, then ingest again." if type(error) is DamagedData else ""
    return f"It cannot be drawn: {str(error).rstrip('.')}.{advice}"


def own_panels(
    maps: Mapping[str, np.ndarray], own: Mapping[str, Mapping[str, Variable]]
) -> list[Panel]:
    """Draw the maps of users' measures that `own_maps` names."""
    panels = []
    for name, variable in (item for step in own.values() for item in step.items()):
        values = maps.get(name)
        if values is not None and values.ndim == 2 and values.size and values.dtype.kind in "biuf":
            aspect = float(np.clip(values.shape[1] / values.shape[0], *_MAP_ASPECTS))
            panels.append(map_panel(values.astype(np.float32), variable.label or name, aspect))
    return panels[:_MOST_OWN_MAPS]
