"""The job that calls each scan live or a spoof."""

import time
from collections.abc import Iterator
from typing import Unpack

import numpy as np
import pandas as pd

from fsdist.errors import FsdistError
from fsdist.jobs.descriptors import Columns, Vectors, add_steps, descriptor_of
from fsdist.liveness.classifiers.classifier import Array
from fsdist.liveness.detector import PASS_MARK, as_liveness
from fsdist.liveness.model import Model
from fsdist.liveness.model_file import load_model, model_digest
from fsdist.liveness.touches import touches_of
from fsdist.locations import Location
from fsdist.measure import Measure
from fsdist.runtime.recording import record_rows, settings_of
from fsdist.runtime.runs import Run, RunOptions
from fsdist.runtime.summary import Summary
from fsdist.store.folder import Store
from fsdist.store.records import as_rows
from fsdist.store.scanners import stored_optics
from fsdist.store.selection import select

DETECT = "detect"

_SCANS_AT_ONCE = 4096
_NOTHING_MEASURED = "none of the model's features could be measured. Is there a finger in the scan?"


def detect(
    store: Location,
    model: Location,
    *,
    where: str | None = None,
    any_sensor: bool = False,
    **options: Unpack[RunOptions],
) -> Summary:
    """Give each scan, or each that meets `where`, its `liveness` and `prediction` by `model`.

    A scan of another resolution or sensor fails with that cause. `any_sensor` allows the sensor.
    """
    started = time.perf_counter()
    target, loaded = Store.open(store), load_model(model)
    descriptor = _fitting_descriptor(loaded, target, any_sensor)
    step = Measure(DETECT, version={"model": model_digest(loaded)})
    with Run(**options) as run:
        contents = run.contents(target)
        errors = contents.catalog["_error"]
        if where is not None:
            errors = errors[select(run.table(target), where).index]
            if errors.empty:
                raise FsdistError(f"No scan meets the condition {where}.")
        scans = contents.metadata.loc[errors.index[errors.isna()]]
        summary = Summary(DETECT, run.dry_run, failed=errors.dropna().to_dict())
        refused = loaded.card.mismatches(scans, any_sensor)
        if len(refused) == len(scans) > 0:
            raise FsdistError(f"{model} fits none of these scans: {refused.iloc[0]}")
        summary.failed |= refused.to_dict()
        todo = _left_to_do(run, target, step, scans.drop(refused.index), summary)
        # The limit has been applied, and must not now cut a touch in two.
        add_steps(summary, descriptor.compute(run.with_options(limit=None), target, todo.index))
        if run.dry_run:
            return summary

        with run.recording(target, DETECT, summary, step.settings):
            for part in _in_whole_touches(todo.drop(list(summary.failed), errors="ignore")):
                rows = _judged(loaded, descriptor.read(run, target, part.index), part)
                summary.failed |= rows["_error"].dropna().to_dict()
                record_rows(run, target, step, rows)
            failed = todo.index.union(refused.index).intersection(list(summary.failed))
            causes = [{"scan": scan, "_error": summary.failed[scan]} for scan in failed]
            record_rows(run, target, step, as_rows(causes))
        results = (
            run.contents(target).finished(DETECT, settings_of(step)).reindex(columns=["prediction"])
        )
        summary.counts = results["prediction"].value_counts().sort_index().to_dict()
        summary.seconds = time.perf_counter() - started
        return summary


def _fitting_descriptor(model: Model, store: Store, any_sensor: bool) -> Vectors | Columns:
    card = model.card
    if (card.features.method == "signs") != (store.kind == "oct"):
        kinds = ["prints", "OCT volumes"][:: 1 if store.kind == "oct" else -1]
        raise FsdistError(f"The model was trained on {kinds[0]}, but the store holds {kinds[1]}.")
    if card.optics and card.optics != stored_optics(store) and not any_sensor:
        raise FsdistError(
            "The model was trained on scans with another scanner profile. "
            "Train one for this scanner, or give --any-sensor."
        )
    descriptor = descriptor_of(card.features.method, model.network)
    if descriptor.identity != card.features.model_copy(update={"network": None}):
        raise FsdistError(
            f"The model was made by {card.written_by}, whose {card.features.method} features "
            "differ from those of this version. Train it again."
        )
    return descriptor


def _left_to_do(
    run: Run, store: Store, step: Measure, scans: pd.DataFrame, summary: Summary
) -> pd.DataFrame:
    """Return whole touches that lack a result. A frame's result depends on the other frames too."""
    contents = run.contents(store)
    catalog = contents.catalog.loc[scans.index]
    frames = scans.reindex(columns=["frame"]).assign(touch=touches_of(scans).numbers)
    hashes = pd.util.hash_pandas_object(frames[["frame"]].assign(input=catalog["_input"]))
    marks = hashes.groupby(frames["touch"]).transform("sum").astype("str")
    frames = frames.assign(_touch=marks, _digest=catalog["_digest"])
    # Only the last model's rows are in the table, so an earlier model's must be made again.
    recorded = contents.finished(step.name).reindex(
        index=scans.index, columns=["_touch", "_settings"]
    )
    done = (
        (recorded["_touch"] == marks)
        & (recorded["_settings"] == settings_of(step))
        & (not run.force)
    )
    chosen = run.choose(frames, scans.index[done], summary)
    taken = frames["touch"].isin(chosen["touch"])
    summary.scans = int(taken.sum())
    summary.skipped, summary.left = int((done & ~taken).sum()), int((~done & ~taken).sum())
    return frames[taken]


def _in_whole_touches(frames: pd.DataFrame) -> Iterator[pd.DataFrame]:
    ends = frames["touch"].value_counts().sort_index().cumsum()
    for _, part in frames.groupby(frames["touch"].map(ends // _SCANS_AT_ONCE)):
        yield part


def _judged(model: Model, features: Array, frames: pd.DataFrame) -> pd.DataFrame:
    touches = touches_of(frames)
    evidence = model.evidence(features, touches)
    answered = ~np.isnan(evidence.frames)
    results = {
        **_decisions("", evidence.frames),
        "trained_on": frames["_digest"].isin(model.trained_on).to_numpy(),
        "_touch": frames["_touch"].to_numpy(),
        "_error": [None if ok else _NOTHING_MEASURED for ok in answered],
    }
    if touches.moving.any():
        in_a_touch = touches.moving[touches.numbers]
        results |= _decisions(
            "touch_", np.where(in_a_touch, evidence.touches[touches.numbers], np.nan)
        )
    return as_rows(pd.DataFrame(results, frames.index).reset_index(names="scan").to_dict("records"))


def _decisions(prefix: str, evidence: Array) -> dict[str, np.ndarray]:
    liveness = as_liveness(evidence)
    prediction = np.where(liveness > PASS_MARK, "live", "spoof").astype(object)
    prediction[np.isnan(liveness)] = None
    return {f"{prefix}liveness": liveness, f"{prefix}prediction": prediction}
