"""The table as the page's scripts get it, and the columns that each part of the page offers."""

from typing import Any

import pandas as pd

from fsdist.reports.columns import fit_columns, pack_column
from fsdist.reports.print_story import classes_of
from fsdist.reports.story import Story
from fsdist.variables import RESERVED

_BYTES_A_ROW = 180
_LEAST_ROOM = 18 * 10**6
_FIRST_GROUPINGS = ("sensor", "material", "subject", "finger", "pressure", "split")
_METADATA_SHOWN = 3
_FOLDER = "folder"
# A threshold on a rounded score could disagree with the store.
_EXACT = ("quality", "liveness")


def browsing_data(table: pd.DataFrame, story: Story) -> tuple[dict[str, Any], list[str]]:
    """Return what the scripts need, and the metadata columns that there was no room for."""
    table = _with_folders(table).reset_index()
    derived = {"_outcome": story.outcomes, "_lane": story.lanes, "_class": classes_of(table)}
    columns, left_out = fit_columns(
        [pack_column(name, cells, exact=name in _EXACT) for name, cells in table.items()],
        max(_LEAST_ROOM, _BYTES_A_ROW * len(table)),
    )
    filled = [name for name, cells in table.items() if name not in left_out and cells.notna().any()]
    groupings = _groupings(table, filled)
    first = [name for name in story.first_columns if name in filled] or ["shape"]
    data = {
        "columns": columns + [pack_column(name, cells) for name, cells in derived.items()],
        "outcomes": [{"name": name, **each._asdict()} for name, each in story.meanings.items()],
        "score": story.score,
        "passMark": story.pass_mark,
        "passMarkPasses": story.pass_mark_passes,
        "passWord": story.pass_word,
        "laneOrder": story.lane_order,
        "tallies": [tally._asdict() for tally in story.tallies],
        "limits": story.limits,
        "floors": story.floors,
        "measurements": _measurements(table, story),
        "coloursByLabel": story.score == "liveness" and "label" in filled,
        "groupings": groupings,
        "shownColumns": first + groupings[:_METADATA_SHOWN],
    }
    return data, left_out


def _with_folders(table: pd.DataFrame) -> pd.DataFrame:
    """Folders often stand for sessions or sites, which no table of metadata tells."""
    folders = table.index.str.extract("^([^/]*)/", expand=False)
    if _FOLDER in table or folders.nunique() < 2:
        return table
    return table.assign(**{_FOLDER: folders})


def _measurements(table: pd.DataFrame, story: Story) -> list[str]:
    """Liveness has a chart of its own, which leaves out what the model was trained on."""
    names = [name for name, cells in table.items() if name in RESERVED and cells.dtype.kind == "f"]
    charted = ("liveness", "touch_liveness") if story.score == "liveness" else ()
    return [name for name in names if name not in charted and table[name].min() < table[name].max()]


def _groupings(table: pd.DataFrame, filled: list[str]) -> list[str]:
    """Name the columns to break results down by, the likeliest to tell something first."""
    names = [name for name in filled if name not in RESERVED or name in ("shape", "nfiq")]

    def rank(name: str) -> tuple[bool, bool, int]:
        is_known = name in _FIRST_GROUPINGS
        place = _FIRST_GROUPINGS.index(name) if is_known else len(_FIRST_GROUPINGS)
        return table[name].nunique() < 2, name in RESERVED or name == _FOLDER, place

    return sorted(names, key=rank)
