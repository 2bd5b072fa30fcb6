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
