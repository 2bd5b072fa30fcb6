"""Any one stored scan as a PNG file."""

import difflib
import re

import pandas as pd

from fsdist.drawing.destination import checked_destination
from fsdist.errors import FsdistError, ScanError
from fsdist.locations import Location, write_file
from fsdist.readers.tables.matching import match_scans
from fsdist.reports.outcomes import (
    OF_PRINTS,
    OF_VOLUMES,
    Outcome,
    print_outcomes,
    simulated_count,
    volume_outcomes,
)
from fsdist.reports.pictures import problem_of
from fsdist.store.contents import Contents
from fsdist.store.folder import Store
from fsdist.store.table import table_of
from fsdist.variables import VARIABLES

_FACTS = (
    *("quality", "qs1", "qs2", "skin_share", "motion_um", "thickness_um"),
    *("liveness", "label", "material", "nfiq", "ppi"),
)
_MOST_NAME_BYTES = 200
_MOST_TO_SEARCH = 20_000


def show(store: Location, scan: str, file: Location | None = None) -> str:
    """Draw a scan, and return where the picture is: by default here, named after the scan.

    A volume gets B-scans with its layers, its prints and its motion. A print gets its pores marked.
    """
    contents = Contents(Store.open(store))
    name = _named(scan, contents.catalog.index)
    url = checked_destination(file or _file_name(name), (".png",))
    row = table_of(contents).loc[[name]]
    if pd.isna(contents.catalog.at[name, "_digest"]):
        raise FsdistError(f"{name} is not stored, so it cannot be drawn. {row['reason'].item()}")
    write_file(url, _drawn(contents, row))
    return url


def _drawn(contents: Contents, row: pd.DataFrame) -> bytes:
    from fsdist.reports import figures

    if contents.store.kind == "oct":
        from fsdist.reports.volume_views import screened_catalog, view_volumes

        catalog = screened_catalog(contents).loc[row.index]
        [(name, volume)] = view_volumes(contents.store, catalog, whole=row.index)
        if isinstance(volume, ScanError):
            raise FsdistError(f"{name}: {problem_of(volume)}")
        outcome = OF_VOLUMES[volume_outcomes(row).item()]
        return figures.volume_figure(volume, name, _caption(row, outcome))

    from fsdist.reports.print_views import view_prints

    [(name, view)] = view_prints(contents.store, contents.catalog.loc[row.index])
    if isinstance(view, ScanError):
        raise FsdistError(f"{name}: {problem_of(view)}")
    outcome = OF_PRINTS[print_outcomes(row).item()]
    return figures.print_figure(view, name, _caption(row, outcome))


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
    return f"{plain.lstrip('.-') or 'scan'}.png"


def _caption(row: pd.DataFrame, outcome: Outcome) -> list[str]:
    values = row.iloc[0].dropna()
    facts = [_fact(name, values[name]) for name in _FACTS if name in values]
    flags = ["Simulated data"] if simulated_count(row) else []
    return [
        f"{outcome.label} ({outcome.meaning.lower()})",
        *flags,
        *facts,
        *values.filter(["reason"]),
    ]


def _fact(name: str, value: float | str) -> str:
    variable = VARIABLES[name]
    spelt = value if isinstance(value, str) else f"{value:.0f}" if value >= 100 else f"{value:.3g}"
    return f"{variable.label} {spelt}" + ("" if variable.units == "1" else f" {variable.units}")
