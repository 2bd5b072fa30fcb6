"""Any one stored scan as a PNG file."""

import difflib
import math
import re
from collections.abc import Mapping

import pandas as pd

from fsdist.drawing.destination import checked_destination
from fsdist.drawing.sheets import sheet_png
from fsdist.errors import FsdistError, ScanError
from fsdist.locations import Location, write_file
from fsdist.readers.tables.matching import match_scans
from fsdist.reports.kinds import KINDS
from fsdist.reports.prints.detection import detection_in
from fsdist.reports.story.outcomes import Story, simulated_count
from fsdist.reports.story.pictures import problem_of
from fsdist.store.folder import Store
from fsdist.store.views.contents import Contents
from fsdist.store.views.table import table_of
from fsdist.variables import VARIABLES
from fsdist.variables.variable import Variable

_FURTHER_FACTS = (
    "skin_share",
    "thickness_um",
    "repaired",
    "model",
    "ppi",
    "finding",
    "finding_with",
)
_MOST_NAME_BYTES = 200
_MOST_TO_SEARCH = 20_000
_DEVICES = r"(?i)^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)"  # no file's name on Windows


def show(store: Location, scan: str, file: Location | None = None) -> str:
    """Draw one scan as a PNG file.

    A volume gets B-scans with its layers, its prints, their clarity and its motion. A print gets
    its pores marked. The maps of users' measures come last.

    Parameters
    ----------
    store : path or s3:// URL
        It is only read.
    scan : str
        The scan's name, or an end of it that no other has.
    file : path or s3:// URL, optional
        Ends in `.png`. By default it is named after the scan, in the current folder.

    Returns
    -------
    str
        Where the picture is.

    Examples
    --------
    >>> _ = fsdist.write_prints("files", 1, frames=1, resolutions=[500], pressures=["normal"])
    >>> _ = fsdist.ingest_prints("files", "store", ppi=500, workers=1)
    >>> fsdist.show("store", "s001_thumb_live_500_normal_0", "thumb.png").endswith("thumb.png")
    True
    """
    contents = Contents(Store.open(store))
    name = _named(scan, contents.catalog.index)
    url = checked_destination(file or _file_name(name), (".png",))
    whole = table_of(contents)
    row = whole.loc[[name]]
    if name not in contents.readable.index:
        raise FsdistError(f"{name} is not stored, so it cannot be drawn. {row['reason'].item()}")
    kind = KINDS[contents.store.kind]
    [(_, picture)] = kind.pictures(contents, row.index, math.inf)
    if isinstance(picture, ScanError):
        raise FsdistError(f"{name}: {problem_of(picture)}")
    caption = _caption(
        row, kind.story(contents, detection_in(row, whole), None), contents.variables
    )
    paragraphs = [text.replace("`", "") for text in (*caption, *picture.notes)]
    write_file(url, sheet_png(name, paragraphs, picture.rows))
    return url


def _named(scan: str, scans: pd.Index) -> str:
    [name] = match_scans([scan], scans)
    if name is None:
        alike = scans[scans.str.contains(scan, case=False, regex=False)][:3].tolist()
        alike = alike or difflib.get_close_matches(scan, scans[:_MOST_TO_SEARCH].tolist())
        advice = f"Did you mean {' or '.join(alike)}?" if alike else "`fsdist query` lists them."
        raise FsdistError(f"No single scan is called {scan}. {advice}")
    return name


def _file_name(scan: str) -> str:
    """A name that a shell leaves alone, and that cannot lead out of the current folder."""
    plain = re.sub(r"[^\w.-]+", "_", scan).encode()[-_MOST_NAME_BYTES:].decode(errors="ignore")
    return re.sub(_DEVICES, r"\1_", plain.lstrip(".-") or "scan") + ".png"


def _caption(row: pd.DataFrame, story: Story, results: Mapping[str, Variable]) -> list[str]:
    outcome, values = story.meanings[story.outcomes.item()], row.iloc[0].dropna()
    own = [name for name in results if name not in VARIABLES]
    variables = {**VARIABLES, **results}
    names = dict.fromkeys([*story.first_columns, *_FURTHER_FACTS, *own])
    facts = [
        _fact(variables[name], values[name])
        for name in names
        if name in values and name in variables
    ]
    flags = ["Simulated data"] if simulated_count(row) else []
    verdict = f"{outcome.label}. {outcome.meaning}. {outcome.advice}"
    return [verdict, "  ·  ".join([*flags, *facts]), *values.filter(["reason"])]


def _fact(variable: Variable, value: object) -> str:
    if variable.kind == "boolean":
        value = "yes" if value else "no"
    elif isinstance(value, float):
        value = f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{variable.label or variable.name} {value}" + (
        "" if variable.units == "1" else f" {variable.units}"
    )
