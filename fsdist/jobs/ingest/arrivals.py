"""An input on its way into a store, and whether it may take the place of a stored scan."""

from typing import NamedTuple

import numpy as np

from fsdist.errors import ScanError
from fsdist.readers.discovery.listing import Input
from fsdist.store.arrays.packs import Row

CLASH = (
    "the store holds a different scan of this name, and keeps it. Give this one another name, "
    "as with --prefix, or replace the stored one and its metadata with --replace."
)
KEEP: Row = {"_keeps": True}
"""The row of an input whose content the store holds already."""


class Namesake(NamedTuple):
    """The scan that the store holds under an input's name."""

    digest: str | None
    """None for a source that nothing has read yet."""
    opening: str | None
    """The digest of a few of such a source's B-scans."""
    shape: tuple[int, ...]
    dtype: str
    copy: str
    is_sound_copy: bool
    is_damaged: bool
    has_same_stamp: bool
    is_same_capture: bool
    """Whether it came from this very file, read in another way."""


class Arrival(NamedTuple):
    input: Input
    namesake: Namesake | None
    in_place: bool
    replace: bool
    force: bool

    @property
    def scan(self) -> str:
        return self.input.scan

    @property
    def size(self) -> int:
        return self.input.size

    def may_keep(self, shape: tuple[int, ...], dtype: np.dtype) -> bool:
        """Say whether the stored copy will do, should the content prove the same."""
        stored = self.namesake
        if stored is None or self.force or not stored.is_sound_copy:
            return False
        return (stored.shape, stored.dtype) == (shape, dtype.name)

    def admitted(self, row: Row, continues: bool) -> Row:
        """Return `row`, or refuse it. It `continues` a scan that it equals, or begins with."""
        if self.namesake is None or continues or self.namesake.is_same_capture:
            return row
        if not (self.replace or self.force):
            raise ScanError(CLASH)
        return row | {"_displaces": True}
