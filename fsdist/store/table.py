"""The table of results: one row for every input, joined from the records of all steps."""

import numpy as np
import pandas as pd

from fsdist.locations import Location
from fsdist.store.contents import INGEST, VERIFY, Contents
from fsdist.store.folder import Store
from fsdist.store.records import values_of
from fsdist.variables import VARIABLES, always_present


def read_table(store: Location | Store) -> pd.DataFrame:
    """Return a store's results and metadata, indexed by scan. What is not known is missing."""
    return table_of(Contents(Store.open(store)))


def table_of(contents: Contents) -> pd.DataFrame:
    catalog = contents.catalog
    reason = f"{INGEST}: " + catalog["_error"]
    measured = np.zeros(len(catalog), bool)
    intact = ~catalog.index.isin(contents.damaged)
    columns: dict[str, pd.Series] = {}
    for step in contents.steps:
        rows = contents.current(step)
        rows = rows[["_error", "_time", *values_of(rows)]].reindex(catalog.index)
        if rows["_error"].notna().any():
            reason = reason.fillna(f"{step}: " + rows["_error"])
        if step != VERIFY:
            measured |= rows["_time"].notna().to_numpy()
        values = values_of(rows)
        columns.update(values.items() if intact.all() else values[intact].items())
    failed = reason.notna().to_numpy()
    statuses = pd.array(["pending", "ok", "failed"], dtype="str")
    status = statuses.take(np.where(failed, 2, measured))
    for name in always_present(contents.store.kind):
        if name not in columns and name not in contents.metadata:
            columns[name] = pd.Series(index=catalog.index, dtype=_dtype_of(name))
    order = {name: place for place, name in enumerate(VARIABLES)}
    results = {name: columns[name] for name in sorted(columns, key=lambda n: order.get(n, 1e9))}
    table = pd.DataFrame(
        {"status": status, "reason": reason, "shape": catalog["shape"], **results},
        index=catalog.index,
    )
    metadata = contents.metadata
    table = table.join(metadata[metadata.columns.difference(table.columns, sort=False)])
    for name in table.columns.intersection(list(results)):
        table[name] = _as_declared(name, table[name])
    if "accepted" in table:
        table["accepted"] &= ~failed
    return table.rename_axis("scan")


def _dtype_of(name: str) -> str:
    return "str" if VARIABLES[name].kind == "text" else "float64"


def _as_declared(name: str, column: pd.Series) -> pd.Series:
    """Give a result the same type whether or not some of its rows are missing."""
    if name not in VARIABLES:
        return column
    if VARIABLES[name].kind == "boolean":
        return column.astype("boolean").fillna(False).astype(bool)
    return column.astype(_dtype_of(name))


def shape_text(shape: tuple[int, ...]) -> str:
    """Spell a shape as the `shape` column does."""
    return "x".join(map(str, shape))


def as_array(column: pd.Series | pd.Index) -> np.ndarray:
    """Return a column as xarray holds it: a missing number is NaN, and missing text is ""."""
    if isinstance(column.dtype, pd.StringDtype):
        return column.to_numpy(dtype=object, na_value="")
    if isinstance(column.dtype, pd.api.extensions.ExtensionDtype):
        return column.to_numpy(dtype=float, na_value=np.nan)
    return column.to_numpy(copy=True)
