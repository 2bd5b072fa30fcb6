"""The table as the page's scripts get it, and the columns that each part of the page offers."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from fsdist.reports.page.columns import fit_columns, pack_column
from fsdist.reports.story.outcomes import Story
from fsdist.variables import VARIABLES, liveness
from fsdist.variables.variable import Variable

_BYTES_A_ROW = 180
_LEAST_ROOM = 18 * 10**6
_MOST_EXACT_CELLS = 10**6  # of about 9 bytes each
_FIRST_GROUPINGS = ("sensor", "material", "subject", "finger", "pressure", "split")
_RESULT_GROUPINGS = ("shape", "nfiq", "finding", "model")
_METADATA_SHOWN = _OWN_SHOWN = 3
_FOLDER = "folder"
# A path of this machine, and ids that say nothing to a reader.
_LEFT_OUT = ("source_file", "finger_group", "copy_group")
_OF_NAMED_MODELS = tuple(f"{variable.name}_" for variable in liveness.VARIABLES)


def browsing_data(
    table: pd.DataFrame,
    results: Mapping[str, Variable],
    story: Story,
    derived: dict[str, pd.Series],
) -> tuple[dict[str, Any], list[str]]:
    """Return what the scripts need, and the metadata columns that there was no room for.

    `results` describes the columns that are not metadata. The reader sees none of `derived`.
    """
    table = _with_folders(table.drop(columns=list(_LEFT_OUT), errors="ignore")).reset_index()
    is_small = table.select_dtypes(float).count().sum() <= _MOST_EXACT_CELLS
    packed = [
        pack_column(
            cells,
            results.get(name) or VARIABLES.get(name) or Variable(name, name, ""),
            is_result=name in results,
            is_exact=is_small or name == story.score,  # the threshold may have any decimals
        )
        for name, cells in table.items()
    ]
    columns, left_out = fit_columns(packed, max(_LEAST_ROOM, _BYTES_A_ROW * len(table)))
    derived = derived | {
        "_outcome": story.outcomes.astype(pd.CategoricalDtype(list(story.meanings))).cat.codes,
        "_lane": story.lanes.cat.codes,
    }
    columns += [pack_column(cells, Variable(name, "", "")) for name, cells in derived.items()]
    filled = [name for name, cells in table.items() if name not in left_out and cells.notna().any()]
    own = [name for name in filled if name in results and _is_users(name)]
    groupings = _groupings(table, [name for name in filled if name not in results], filled, own)
    first = [name for name in (*story.first_columns, "finding") if name in filled] or ["shape"]
    data = {
        "columns": columns,
        "noun": story.noun,
        "outcomes": [{"name": name, **each._asdict()} for name, each in story.meanings.items()],
        "score": story.score,
        "passMark": story.pass_mark,
        "passMarkPasses": story.pass_mark_passes,
        "passing": story.passing.for_page(),
        "lanes": story.lanes.cat.categories.tolist(),
        "tallies": [tally.for_page() for tally in story.tallies],
        "limits": story.limits,
        "alternatives": story.alternatives,
        "measurements": _measurements(
            table, [*own, *first, *story.limits, *filled], results, story
        ),
        "coloursByLabel": story.noun == "print" and "label" in filled,
        "groupings": groupings,
        "shownColumns": first
        + own[:_OWN_SHOWN]
        + [name for name in groupings if name not in results][:_METADATA_SHOWN],
    }
    return data, left_out


def _is_users(name: str) -> bool:
    """The columns of `detect --name` are ours, with the name after them."""
    return name not in VARIABLES and not name.startswith(_OF_NAMED_MODELS)


def _with_folders(table: pd.DataFrame) -> pd.DataFrame:
    """Folders often stand for sessions or sites, which no table of metadata tells."""
    folders = table.index.str.extract("^([^/]*)/", expand=False)
    if _FOLDER in table or folders.nunique() < 2:
        return table
    return table.assign(**{_FOLDER: folders})


def _measurements(
    table: pd.DataFrame, names: list[str], results: Mapping[str, Variable], story: Story
) -> list[str]:
    """A print's liveness has a chart of its own, which leaves out what the model was trained on."""
    charted = ("liveness", "touch_liveness") if story.noun == "print" else ()

    def varies(cells: pd.Series) -> bool:
        finite = cells[cells.abs() < float("inf")]
        return len(finite) > 0 and bool(finite.min() < finite.max())

    return [
        name
        for name in dict.fromkeys(names)
        if name in results and name in table and not name.startswith(charted)
        if table[name].dtype.kind in "iuf" and varies(table[name])
    ]


def _groupings(
    table: pd.DataFrame, metadata: list[str], filled: list[str], own: list[str]
) -> list[str]:
    """Name the columns to break results down by, the likeliest to tell something first."""
    names = [*metadata, *own, *(name for name in _RESULT_GROUPINGS if name in filled)]

    def rank(name: str) -> tuple[bool, bool, bool, int]:
        is_known = name in _FIRST_GROUPINGS
        place = _FIRST_GROUPINGS.index(name) if is_known else len(_FIRST_GROUPINGS)
        is_constant, is_sparse = table[name].nunique() < 2, table[name].count() < len(table) / 4
        return is_constant, name not in metadata or name == _FOLDER, is_sparse, place

    return sorted(names, key=rank)
