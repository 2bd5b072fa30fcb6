"""The description of one result variable."""

from typing import Literal, NamedTuple


class Variable(NamedTuple):
    """One result of a measure. Attributes, the docs and the labels of reports derive from this.

    Parameters
    ----------
    name : str
        The name of its column or map.
    label, description : str
        A few words for a heading, and a sentence.
    units : str
        "1" if it has none.
    kind : {"number", "boolean", "text", "map"}
        A map is an array for each scan. The others are columns of the table.
    dims : tuple of str
        The axes of a map.
    """

    name: str
    label: str = ""
    description: str = ""
    units: str = "1"
    kind: Literal["number", "boolean", "text", "map"] = "number"
    dims: tuple[str, ...] = ()

    @property
    def attributes(self) -> dict[str, str]:
        """Its description as xarray keeps it."""
        label = self.label or self.name
        return {"long_name": label, "description": self.description or label, "units": self.units}
