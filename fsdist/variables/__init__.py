"""Every result variable, named and described once."""

from fsdist.variables import extraction, liveness, prints, scans, screening

VARIABLES = {
    variable.name: variable
    for variable in (
        *scans.VARIABLES,
        *scans.METADATA,
        *screening.VARIABLES,
        *extraction.VARIABLES,
        *prints.VARIABLES,
        *liveness.VARIABLES,
    )
}

# Users' metadata may not take these names.
RESERVED = frozenset(VARIABLES) - {variable.name for variable in scans.METADATA}


def attributes(name: str) -> dict[str, str]:
    """Return the xarray attributes of a result variable or of a user's metadata column."""
    if variable := VARIABLES.get(name):
        return {
            "long_name": variable.label,
            "description": variable.description,
            "units": variable.units,
        }
    return {"long_name": name, "description": "A column of the user's metadata", "units": "1"}


def always_present(kind: str) -> list[str]:
    """Name the columns that the table of an `oct` or `prints` store has before any job has run."""
    if kind == "oct":
        return [variable.name for variable in screening.VARIABLES if variable.kind != "map"]
    nine = [variable.name for variable in prints.VARIABLES]
    return [*nine, *({"liveness", "prediction"} & VARIABLES.keys()), "label", "material", "split"]
