"""Every result variable, named and described once."""

from collections.abc import Mapping
from typing import Any

from fsdist.variables import extraction, liveness, matching, prints, scans, screening
from fsdist.variables.variable import Variable

GROUPS = {
    "Every scan": scans.VARIABLES,
    "Metadata that fsdist uses": scans.METADATA,
    "`screen`": screening.VARIABLES,
    "`extract`": extraction.VARIABLES,
    "`features`": prints.VARIABLES,
    "`detect`": liveness.VARIABLES,
    "`audit`": matching.VARIABLES,
}
VARIABLES = {variable.name: variable for group in GROUPS.values() for variable in group}
_METADATA = {variable.name: variable for variable in scans.METADATA}

# Users' metadata may not take these names, and gets the prefix if it tries.
RESERVED = frozenset(VARIABLES.keys() - _METADATA.keys())
CLASH_PREFIX = "user_"

# What thresholds make of the evidence.
VERDICT = ("quality", "accepted", "defect")

# Maps that are not stored, each with the map that it is made from. Prints are white off the skin.
DERIVED = {"skin_mask": ("outer_print", lambda pixels: pixels < 255)}


def with_derived(maps: Mapping[str, Any]) -> dict[str, Any]:
    made = {name: make(maps[of]) for name, (of, make) in DERIVED.items() if of in maps}
    return {**maps, **made}


def attributes(name: str, is_result: bool = True) -> dict[str, str]:
    """Return the xarray attributes of a result variable or of a user's metadata column."""
    if variable := (VARIABLES if is_result else _METADATA).get(name):
        return variable.attributes
    return {"long_name": name, "description": "A column of the user's metadata", "units": "1"}


def always_present(kind: str) -> list[str]:
    """Name the results that the table of an `oct` or `prints` store has before any job has run."""
    own = screening.VARIABLES if kind == "oct" else prints.VARIABLES
    names = [variable.name for variable in (*scans.VARIABLES, *own) if variable.kind != "map"]
    return names if kind == "oct" else [*names, "liveness", "prediction"]


def built_in_maps(kind: str) -> list[Variable]:
    own = screening.VARIABLES + extraction.VARIABLES if kind == "oct" else prints.VARIABLES
    return [variable for variable in own if variable.kind == "map"]


def taken_names(kind: str) -> set[str]:
    """Name all that the table and the maps of such a store may come to hold, axes included."""
    others = prints.VARIABLES if kind == "oct" else screening.VARIABLES + extraction.VARIABLES
    own = [variable for variable in VARIABLES.values() if variable not in others]
    return {name for variable in own for name in (variable.name, *variable.dims)}
