"""One scan's files, as plain data that a later job or release can read them by."""

import json
from typing import NamedTuple, Self


class Input(NamedTuple):
    """One scan's file, or its folder, whose `url` then ends in a slash.

    `size` is in bytes. `stamp` changes when the files do, or when others take their names.
    """

    scan: str
    url: str
    size: int
    stamp: str
    problem: str | None = None
    archive: str | None = None
    """The URL of the archive that holds it, which `url` continues."""
    peers: tuple[str, ...] = ()
    """For a print, the names of a few files of its series, with which it shares a grey scale."""

    def to_json(self) -> str:
        """Stores keep this form, so a field may be added with a default, but never changed."""
        defaults = self._field_defaults
        fields = self._asdict().items()
        return json.dumps({k: v for k, v in fields if k not in defaults or v != defaults[k]})

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = json.loads(text)
        return cls(**fields | {"peers": tuple(fields.get("peers", ()))})
