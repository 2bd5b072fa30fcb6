"""What an ingest learns of its inputs: from the user's table and flags, and from their paths."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from fsdist.names import is_among
from fsdist.store.contents import NAMING, Contents
from fsdist.store.metadata import known_columns, laid_over, replace_rows
from fsdist.store.records import values_of

_FROM_FOLDERS = ["label", "material", "split", "sensor"]


@dataclass
class Description:
    given: Sequence[pd.DataFrame] = ()
    """From the user. Each cell, an empty one too, replaces what is stored or comes before it."""
    named: pd.DataFrame | None = None
    """From paths."""
    pattern: str | None = None
    """The one that `named` was read with."""
    is_new_pattern: bool = False

    def record(self, contents: Contents, scans: pd.Index, renew: bool) -> None:
        """Describe `scans`. What their paths said before stands, unless `renew` is set."""
        if scans.empty:
            return
        for cells in self._without_overruled():
            contents.cells.state(cells[is_among(cells.index, scans)])
        if self.named is None:
            return
        records = contents.records(NAMING)
        before = values_of(records.read())
        if self.is_new_pattern:
            replace_rows(records, self.named.loc[scans])
        else:
            scans = scans if renew else scans.difference(before.dropna(how="all").index)
            replace_rows(records, self._renewed(self.named.loc[scans], before.reindex(scans)))

    def chosen(self, contents: Contents, urls: pd.Series, where: str) -> pd.Index:
        """Return the inputs that meet an SQL condition on their names, files and metadata."""
        from fsdist.store.selection import select

        table = contents.described(urls.index)
        if self.named is not None:
            table = laid_over(table, self.named, urls.index)
        for cells in self.given:
            table = laid_over(cells, table, urls.index)
        return select(table.assign(source_file=urls).rename_axis("scan"), where).index

    def _without_overruled(self) -> list[pd.DataFrame]:
        """Or each ingest would record a table's `ppi`, and then that of the flag, anew."""
        later = [
            [n for cells in self.given[i + 1 :] for n in cells] for i in range(len(self.given))
        ]
        pairs = zip(self.given, later, strict=True)
        return [cells.drop(columns=names, errors="ignore") for cells, names in pairs]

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
