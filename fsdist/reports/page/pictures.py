"""Pictures of scans as the page takes them, within its room."""

import json
from typing import Any

import numpy as np
import pandas as pd

from fsdist.drawing.panels import legend_of
from fsdist.drawing.web import for_page
from fsdist.errors import ScanError
from fsdist.reports.kinds import KINDS
from fsdist.reports.story.pictures import Picture, problem_of
from fsdist.store.views.contents import Contents

USUAL_COUNT = 100


def picture_scans(
    contents: Contents, order: pd.Index, count: int, room: int
) -> dict[str, dict[str, Any]]:
    """Picture the first `count` scans of `order` that can be read, in at most `room` bytes.

    More than the usual count get more room, and more reading, in proportion.
    """
    scale = max(1, count / USUAL_COUNT)
    scans = order[order.isin(contents.readable.index)][:count]
    drawn = KINDS[contents.store.kind].pictures(contents, scans, scale) if len(scans) else ()
    made = {scan: _encoded(picture) for scan, picture in drawn}
    scans = scans[scans.isin(list(made))]
    fits = np.cumsum([len(json.dumps(made[scan])) for scan in scans]) <= room * scale
    return {scan: made[scan] for scan in scans[fits]}


def _encoded(picture: Picture | ScanError) -> dict[str, Any]:
    if isinstance(picture, ScanError):
        return {"problem": problem_of(picture)}
    return {
        "rows": [for_page(row) for row in picture.rows],
        "thumbnail": picture.thumbnail,
        "legend": legend_of(panel for row in picture.rows for panel in row),
        "notes": picture.notes,
    }
