"""Adding to the metadata that a store keeps for its scans."""

import pandas as pd

from fsdist.store.contents import METADATA, Contents, values_of


def update_metadata(
    contents: Contents, given: pd.DataFrame, inferred: pd.DataFrame | None = None
) -> None:
    """Record cells by scan. `given` ones replace what is stored; `inferred` ones only fill gaps."""
    records = contents.records(METADATA)
    stored = values_of(records.read())
    layers = [given, stored] if inferred is None else [given, stored, inferred]
    scans = given.index if inferred is None else given.index.union(inferred.index)
    shared = given.columns.intersection(stored.columns)
    if any(given[name].dtype.kind != stored[name].dtype.kind for name in shared):
        scans = scans.union(stored.index)  # the column turns into text, for every scan
    names = dict.fromkeys(name for layer in reversed(layers) for name in layer.columns)
    columns = {name: _first_known([f[name] for f in layers if name in f], scans) for name in names}
    merged = pd.DataFrame(columns, index=scans)
    if names and not merged.equals(stored.reindex(index=scans, columns=merged.columns)):
        records.append(merged)
        records.merge()


def _first_known(columns: list[pd.Series], scans: pd.Index) -> pd.Series:
    known = [column.dropna() for column in columns if column.notna().any()] or columns[:1]
    if len({column.dtype.kind for column in known}) > 1:
        known = [column.map(_as_text).astype("str") for column in known]
    cells = pd.concat(known)
    return cells[~cells.index.duplicated()].reindex(scans)


def _as_text(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)
