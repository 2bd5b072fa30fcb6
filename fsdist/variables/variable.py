"""The description of one result variable."""

from typing import Literal, NamedTuple


class Variable(NamedTuple):
    """Attributes, the docs and the labels of reports all derive from this."""

    name: str
    label: str
    description: str
    units: str = "1"
    kind: Literal["number", "boolean", "text", "map"] = "number"
