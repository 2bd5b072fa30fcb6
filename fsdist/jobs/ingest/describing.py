"""What an ingest learns of its inputs: from the user's table and flags, and from their paths."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import pandas as pd

from fsdist.names import is_among
from fsdist.store.records.cells import known_columns, laid_over, replace_rows
from fsdist.store.records.parts import Part
from fsdist.store.records.rows import values_of
from fsdist.store.views.contents import NAMING, Contents

_FROM_FOLDERS = ["label", "material", "split", "sensor"]


@dataclass
class Description:
    table: pd.DataFrame | None = None
    """From the user. Each cell, an empty one too, replaces what is stored."""
    constants: dict[str, float] = field(default_factory=dict)
    """From the user's flags, for every scan."""
    from_paths: Callable[[list[str]], pd.DataFrame] | None = None
    pattern: str | None = None
    """The one that paths are read with."""
    is_new_pattern: bool = False

    def record(self, contents: Contents, scans: pd.Index, renew: bool) -> None:
        """Describe `scans`. What their paths said before stands, unless `renew` is set."""
        if scans.empty:
            return
        for cells in self._given(scans):
            contents.cells.state(cells)
        if self.from_paths is None:
            return
        records = contents.records(NAMING)
        before = values_of(records.read(Part.around(scans)))
        if not (renew or self.is_new_pattern):
            scans = scans.difference(before.index)
        if len(scans):
            named = self.from_paths(scans.tolist())
            renewed = named if self.is_new_pattern else self._renewed(named, before.reindex(scans))
            replace_rows(records, renewed)

    def chosen(self, contents: Contents, urls: pd.Series, where: str) -> pd.Index:
        """Return the inputs that meet an SQL condition on their names, files and metadata."""
        from fsdist.store.views.selection import select

        if urls.empty:
            return urls.index
        table = contents.described(urls.index)
        if self.from_paths is not None:
            table = laid_over(table, self.from_paths(urls.index.tolist()), urls.index)
        for cells in self._given(urls.index):
            table = laid_over(cells, table, urls.index)
        return select(table.assign(source_file=urls).rename_axis("scan"), where).index

    def _given(self, scans: pd.Index) -> Iterator[pd.DataFrame]:
        if self.table is not None:
            rows = self.table[is_among(self.table.index, scans)]
            yield rows.drop(columns=list(self.constants), errors="ignore")
        if self.constants:
            yield pd.DataFrame(self.constants, scans)

    def _renewed(self, named: pd.DataFrame, before: pd.DataFrame) -> pd.DataFrame:
        """Keep what the new path says nothing against, as when `Live` has moved to `backup`."""
        kept = before.filter(_FROM_FOLDERS) if self.pattern is not None else before.copy()
        if "label" in named and "material" in kept:
            kept = kept.assign(material=kept["material"].where(named["label"].isna()))
        return laid_over(named, known_columns(kept), named.index)


def forget_description(contents: Contents, scans: pd.Index, but: Sequence[str] = ()) -> None:
    if len(scans):
        contents.cells.clear(scans, but)
        replace_rows(contents.records(NAMING), pd.DataFrame(index=scans))
