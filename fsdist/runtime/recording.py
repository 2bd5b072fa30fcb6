"""Recording the rows of a measure, each with what it was made from."""

import json
from collections.abc import Iterator

import pandas as pd

from fsdist.errors import FsdistError
from fsdist.measure import Measure
from fsdist.runtime.runs import Run
from fsdist.store.digests import digest_of
from fsdist.store.folder import Store
from fsdist.store.records.rows import new_rows, values_of
from fsdist.store.records.steps import Step, describe_step
from fsdist.store.removal import mark_removed
from fsdist.store.scanners import thresholds_of
from fsdist.store.views.contents import INGEST, Contents
from fsdist.variables import VARIABLES, taken_names
from fsdist.variables.variable import Variable


def settings_of(measure: Measure) -> str:
    """Name all that a measure's results depend on, as its rows do."""
    return digest_of(measure.settings)


def record_rows(run: Run, store: Store, measure: Measure, rows: pd.DataFrame) -> None:
    """Record rows that `as_rows` made. Call it within `Run.recording`."""
    record_in(run.contents(store), measure, rows)


def record_in(contents: Contents, measure: Measure, rows: pd.DataFrame) -> None:
    made_from = contents.catalog[["_input", "_copy"]].reindex(rows.index)
    if len(digests := record_digests(contents, rows)):
        made_from.loc[digests.index, "_input"] = digests + f"@{contents.profile['optics']}"
    rows = rows.drop(columns="_digest", errors="ignore").assign(
        _input=made_from["_input"],
        _settings=settings_of(measure),
        _damaged=made_from["_copy"].where(rows["_damaged"].notna()),
    )
    if "accepted" in rows:
        rows["_thresholds"] = thresholds_of(contents.scanner)
    _describe(contents, measure, rows)
    contents.records(measure.name).append(new_rows(rows, contents.rows(measure.name)))


def record_digests(contents: Contents, rows: pd.DataFrame) -> pd.Series:
    """Enter into the catalog the digests of sources that were read for the first time."""
    digests = rows.reindex(columns=["_digest"])["_digest"].dropna()
    if digests.empty:
        return digests
    rows = contents.ingested.loc[digests.index]
    contents.records(INGEST).amend(rows.assign(_digest=digests))
    is_restored = rows.reindex(columns=["_restored"])["_restored"].notna()
    removed = digests.isin(contents.removals["_digest"]) & ~is_restored
    if removed.any():
        mark_removed(contents, digests.index[removed], digests)
    return digests


def _describe(contents: Contents, measure: Measure, rows: pd.DataFrame) -> None:
    """Tell the store what its registry does not know of the measure."""
    stored = contents.step(measure.name)
    variables = {v.name: v for v in measure.variables if v != VARIABLES.get(v.name)}
    if measure.own:
        is_renewed = contents.records(measure.name).newest().get("_settings") != settings_of(
            measure
        )
        found = {} if is_renewed else dict(stored.variables)
        for variable in _found_in(rows):
            # NaN, or an empty array, stands for a map that a scan lacks.
            if variable.name not in found or len(variable.dims) > len(found[variable.name].dims):
                found[variable.name] = variable
        variables = {name: _completed(v, variables.get(name)) for name, v in found.items()}
        _require_free_names(contents, measure, variables.keys() - stored.variables.keys())
    if (step := Step(variables, measure.auxiliary, measure.own)) != stored:
        describe_step(contents.store, measure.name, step)
        contents.descriptions[measure.name] = step


def _found_in(rows: pd.DataFrame) -> Iterator[Variable]:
    for name, column in values_of(rows).items():
        kind = column.dtype.kind
        yield Variable(name, kind="boolean" if kind == "b" else "text" if kind == "O" else "number")
    for places in rows.reindex(columns=["_arrays"])["_arrays"].dropna().tolist():
        for name, (_, _, shape) in json.loads(places).items():
            yield Variable(name, kind="map", dims=tuple(f"{name}_{n}" for n in range(len(shape))))


def _completed(found: Variable, declared: Variable | None) -> Variable:
    if declared is None:
        return found
    dims = declared.dims if len(declared.dims) == len(found.dims) else found.dims
    return declared._replace(kind=found.kind, dims=dims)


def _require_free_names(contents: Contents, measure: Measure, names: set[str]) -> None:
    others = [contents.variables_of(step) for step in contents.steps if step != measure.name]
    taken = taken_names(contents.store.kind).union(contents.metadata.columns, *others)
    if clashing := sorted(n for n in names if n.casefold() in {t.casefold() for t in taken}):
        raise FsdistError(
            f"{measure.name} gives {clashing[0]}, but the store's table has that name already. "
            "Give the result another."
        )
