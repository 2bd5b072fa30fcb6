"""The table of results: one row for every input, joined from the records of all steps."""

import numpy as np
import pandas as pd

from fsdist.locations import Location
from fsdist.store.folder import Store
from fsdist.store.records.rows import values_of
from fsdist.store.views.contents import INGEST, VERIFY, Contents
from fsdist.variables import CLASH_PREFIX, VARIABLES, VERDICT
from fsdist.variables.variable import Variable


def read_table(store: Location | Store) -> pd.DataFrame:
    """Return a store's results and metadata, indexed by scan. What is not known is missing."""
    return table_of(Contents(Store.open(store)))


def table_of(contents: Contents) -> pd.DataFrame:
    catalog = contents.catalog
    reason = f"{INGEST}: " + catalog["_error"]
    measured = np.zeros(len(catalog), bool)
    intact = ~catalog.index.isin(contents.damaged)
    fit = reason.isna().to_numpy() & intact
    columns: dict[str, pd.Series] = {}
    for name in contents.steps:
        step, rows = contents.step(name), _with_current_verdicts(contents, contents.current(name))
        rows = rows[["_error", "_time", *values_of(rows)]].reindex(catalog.index)
        errors = rows["_error"].mask(intact) if step.auxiliary else rows["_error"]
        if errors.notna().any():
            reason = reason.fillna(f"{name}: " + errors)
            fit &= step.own | errors.isna().to_numpy()
        if name != VERIFY:
            measured |= (rows["_time"].notna() & rows["_error"].isna()).to_numpy()
        values = values_of(rows).filter(contents.variables_of(name))
        columns.update(
            values.items() if intact.all() else values[intact].reindex(values.index).items()
        )
    columns |= {"reason": reason, "shape": catalog["shape"], "source_file": catalog["_url"]}
    table = {
        name: _as_declared(variable, columns.get(name), catalog.index)
        for name, variable in contents.variables.items()
        if variable.kind != "map" and name != "scan"
    }
    if contents.store.kind == "oct":
        # Whatever else is known of a volume, `ok` promises a verdict.
        measured = table["defect"].notna().to_numpy()
        table["accepted"] &= fit
    statuses = pd.array(["pending", "ok", "failed"], dtype="str")
    table["status"] = statuses.take(np.where(reason.notna(), 2, measured))
    return pd.DataFrame(table | _metadata(contents), catalog.index).rename_axis("scan")


def _with_current_verdicts(contents: Contents, rows: pd.DataFrame) -> pd.DataFrame:
    """Withhold the verdicts that other thresholds than the store's gave."""
    if "_thresholds" not in rows or "thresholds" not in contents.profile:
        return rows
    current = rows["_thresholds"] == contents.profile["thresholds"]
    verdict = rows.filter(VERDICT)
    return rows if current.all() else rows.assign(**verdict[current].reindex(rows.index))


def _metadata(contents: Contents) -> dict[str, pd.Series]:
    """Return the users' columns. One that was there before a result of its name makes way."""
    taken = {name.casefold() for name in contents.variables}
    columns = {}
    for name, column in contents.metadata.items():
        while name.casefold() in taken:
            name = CLASH_PREFIX + name
        taken.add(name.casefold())
        columns[name] = column
    if contents.store.kind == "prints":  # so that a condition on these can always be stated
        blank = pd.Series(index=contents.catalog.index, dtype="str")
        columns |= {name: blank for name in ("label", "material", "split") if name not in taken}
    return columns


def _as_declared(variable: Variable, column: pd.Series | None, scans: pd.Index) -> pd.Series:
    """Give a result the same type whether or not some of its rows are missing."""
    column = pd.Series(index=scans, dtype=float) if column is None else column
    if variable.kind == "boolean" and column.dtype != "str":
        flags = column.astype("boolean")
        # Ours are claims, and false until shown. A user's may be unknown.
        is_ours = VARIABLES.get(variable.name) == variable
        return flags.fillna(False).astype(bool) if is_ours or not flags.hasnans else flags
    is_text = variable.kind == "text" or (column.dtype == "str" and column.notna().any())
    return column.astype("str" if is_text else "float64")


def shape_text(shape: tuple[int, ...]) -> str:
    """Spell a shape as the `shape` column does."""
    return "x".join(map(str, shape))


def as_array(column: pd.Series | pd.Index) -> np.ndarray:
    """Return a column as xarray holds it: a missing number is NaN, and missing text is ""."""
    if isinstance(column.dtype, pd.StringDtype):
        return column.to_numpy(dtype=object, na_value="")
    if column.dtype.kind == "M":
        return pd.DatetimeIndex(column).tz_localize(None).to_numpy("datetime64[ns]")
    if isinstance(column.dtype, pd.api.extensions.ExtensionDtype):
        return column.to_numpy(dtype=float, na_value=np.nan)
    return column.to_numpy(copy=True)
