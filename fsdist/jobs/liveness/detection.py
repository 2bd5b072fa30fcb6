"""The job that calls each scan live or a spoof."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Unpack

import numpy as np
import pandas as pd

from fsdist.errors import FsdistError
from fsdist.jobs.liveness.descriptors import Descriptor
from fsdist.jobs.liveness.materials import select_with_live
from fsdist.jobs.liveness.scoring import LoadedModel, load_model
from fsdist.liveness.checks import OTHER_SENSOR
from fsdist.liveness.detector import as_liveness, as_prediction
from fsdist.liveness.rates import listed_materials
from fsdist.liveness.touches import touches_of
from fsdist.locations import Location
from fsdist.measure import Measure
from fsdist.runtime.recording import record_rows, settings_of
from fsdist.runtime.runs import Run, RunOptions, takes_run_options
from fsdist.runtime.summary import Summary
from fsdist.store.folder import Store
from fsdist.store.records.rows import as_rows, values_of
from fsdist.store.scanners import stored_optics
from fsdist.store.views.contents import Contents
from fsdist.variables.liveness import VARIABLES, named_variables

DETECT = "detect"

_SCANS_AT_ONCE = 1024
_NAME = re.compile(r"[A-Za-z0-9_]{1,40}")
_UNNAMED_MODEL = "(release 0.1.0)"


@takes_run_options
def detect(
    store: Location,
    model: Location,
    *,
    where: str | None = None,
    name: str | None = None,
    any_sensor: bool = False,
    **options: Unpack[RunOptions],
) -> Summary:
    """Give each scan its `liveness` and `prediction`, and the name of the `model` that gave them.

    An image that is no fingerprint, shows several fingers or comes from another sensor is
    declined: it fails with that cause. Other scans keep the predictions that they have, and so do
    those of another sensor if its own model judged them.

    Parameters
    ----------
    store : path or URL
        A store of prints or OCT volumes.
    model : path or URL
        A file that `train` wrote.
    where : str, optional
        An SQL condition that chooses the scans. One on `material` chooses among the spoofs.
    name : str, optional
        Keep the results beside those of other models, as `liveness_NAME` and so on.
    any_sensor : bool
        Also judge other sensors' prints, after resampling them to the model's resolution.
    **options

    Examples
    --------
    >>> _ = fsdist.write_prints("files", subjects=3, frames=1, resolutions=[500])
    >>> _ = fsdist.ingest_prints("files", "store", metadata="files/truth.csv")
    >>> _ = fsdist.train("store", "model")
    >>> fsdist.detect("store", "model", where="split = 'test'").scans
    12
    """
    started = time.perf_counter()
    target, loaded = Store.open(store), load_model(model)
    _require_same_kind(loaded, target, any_sensor)
    with Run(**options) as run:
        job = _Detection(run, target, loaded, _suffix(run.contents(target), name), any_sensor)
        summary = Summary(DETECT, run.dry_run)
        scans = _chosen(run, target, where, summary)
        refused = loaded.card.mismatches(scans[:0] if any_sensor else scans)
        if len(refused) == len(scans) > 0:
            raise FsdistError(f"{model} fits none of these scans: {refused.iloc[0]}")
        todo = job.left_to_do(scans.drop(refused.index), summary)
        # The limit has been applied, and must not now cut a touch in two.
        measured = [
            (descriptor, descriptor.compute(run.with_options(limit=None), target, part, summary))
            for descriptor, part in job.by_descriptor(todo)
        ]
        if run.dry_run:
            summary.failed |= refused.drop(job.answered_by_others, errors="ignore").to_dict()
            return summary

        settings = {"model": loaded.digest, "any_sensor": any_sensor}
        with run.recording(target, job.measure.name, summary, settings):
            job.keep_unnamed_results()
            job.record(_declined(pd.Series(summary.failed).filter(todo.index)), summary)
            job.record(_declined(refused).assign(_foreign=True), summary)
            for descriptor, part in measured:
                for frames in _in_whole_touches(todo.loc[part]):
                    job.record(job.judged(descriptor, frames), summary)
        job.conclude(summary)
        summary.seconds = time.perf_counter() - started
        return summary


@dataclass
class _Detection:
    """One model's results in one store. Each scan's newest row holds, whichever model made it."""

    run: Run
    store: Store
    loaded: LoadedModel
    suffix: str
    any_sensor: bool

    def __post_init__(self) -> None:
        variables = named_variables(self.suffix) if self.suffix else VARIABLES
        self.measure = Measure(DETECT + self.suffix, version=2, variables=variables)
        self.before = self._results()
        self.kept = self.replaced = 0
        others = self.before[~self._is_ours(self.before)]
        self.answered_by_others = others.index[~others["_foreign"]]

    def left_to_do(self, scans: pd.DataFrame, summary: Summary) -> pd.DataFrame:
        """Return whole touches that lack a result, as a frame's depends on the other frames too."""
        catalog = self.run.contents(self.store).catalog.loc[scans.index]
        frames = scans.reindex(columns=["frame", "ppi"]).assign(touch=touches_of(scans).numbers)
        hashes = pd.util.hash_pandas_object(frames[["frame"]].assign(input=catalog["_input"]))
        marks = hashes.groupby(frames["touch"]).transform("sum").astype("str")
        named_otherwise = scans.index.isin(self.loaded.card.mismatches(scans).index)
        frames = frames.assign(_touch=marks, _foreign=named_otherwise)
        before = self.before.reindex(scans.index)
        done = (before["_touch"] == marks) & self._is_ours(before)
        done &= (self.any_sensor | before["_foreign"].eq(False)) & (not self.run.force)
        failed = self.run.contents(self.store).failed(self.measure.name)
        chosen = self.run.choose(frames, scans.index[done], summary, failed)
        taken = frames["touch"].isin(chosen["touch"])
        summary.scans = int(taken.sum())
        summary.skipped, summary.left = int((done & ~taken).sum()), int((~done & ~taken).sum())
        return frames[taken]

    def by_descriptor(self, todo: pd.DataFrame) -> Iterator[tuple[Descriptor, pd.Index]]:
        """Yield the scans that are judged as they are, and those that are resampled first."""
        known = todo["ppi"].dropna().unique()
        to_ppi = todo["ppi"].map({ppi: self.loaded.card.resampled_to(ppi) for ppi in known})
        for ppi in to_ppi.fillna(0).unique():
            yield self.loaded.descriptor.resampled_to(ppi), todo.index[to_ppi.fillna(0) == ppi]

    def judged(self, descriptor: Descriptor, frames: pd.DataFrame) -> pd.DataFrame:
        model = self.loaded.model
        features, looks = descriptor.described(descriptor.read(self.run, self.store, frames.index))
        judged = model.judge(features, looks, self.any_sensor)
        liveness = as_liveness(judged.evidence)
        rows = frames[["_touch"]].assign(
            liveness=liveness,
            prediction=as_prediction(liveness),
            unfamiliar=judged.unfamiliar,
            _foreign=frames["_foreign"] | (judged.causes == OTHER_SENSOR),
            _error=judged.causes,
        )
        rows["_foreign"] |= judged.foreign & self.any_sensor
        answered = ~np.isnan(liveness)
        touches = touches_of(frames[answered])
        if touches.moving.any():
            whole = model.touch_evidence(features[answered], judged.evidence[answered], touches)
            liveness = as_liveness(np.where(touches.moving, whole, np.nan))[touches.numbers]
            rows.loc[answered, "touch_liveness"] = liveness
            rows["touch_prediction"] = as_prediction(rows["touch_liveness"].to_numpy())
        return rows

    def record(self, rows: pd.DataFrame, summary: Summary) -> None:
        """Record answers and refusals, but leave another sensor's scans to their own model."""
        declined = rows["_error"].notna()
        kept = declined & rows["_foreign"] & rows.index.isin(self.answered_by_others)
        rows = rows[~kept]
        self.kept += kept.sum()
        self.replaced += rows.index.isin(self.answered_by_others).sum()
        summary.failed |= rows["_error"].dropna().to_dict()
        digests = self.run.contents(self.store).catalog["_digest"].reindex(rows.index)
        self._append(
            rows.assign(
                model=self.loaded.name,
                model_materials=listed_materials(self.loaded.card.training.materials),
                trained_on=digests.isin(self.loaded.model.trained_on),
            )
        )

    def keep_unnamed_results(self) -> None:
        """Record the results of release 0.1.0 again, as rows with newer settings hide them."""
        unnamed = self.before[self.before["_settings"] != settings_of(self.measure)]
        self._append(values_of(unnamed).dropna(axis="columns", how="all"))

    def conclude(self, summary: Summary) -> None:
        results = self._results()
        ours = results.loc[self._is_ours(results), "prediction"]
        summary.counts = ours.value_counts().sort_index().to_dict()
        if self.kept:
            summary.notes.append(
                f"{self.kept:,} scans of another sensor keep the predictions of another model."
            )
        if self.replaced:
            summary.notes.append(
                f"{self.replaced:,} predictions of another model were replaced. "
                "--name keeps several side by side."
            )

    def _is_ours(self, rows: pd.DataFrame) -> pd.Series:
        """A model is the same under another file name."""
        return rows["model"].str.endswith(f"@{self.loaded.digest}")

    def _results(self) -> pd.DataFrame:
        """Return the answers that the store has, with their names as they are without a suffix."""
        rows = self.run.contents(self.store).finished(self.measure.name)
        rows = rows.rename(columns={v.name + self.suffix: v.name for v in VARIABLES})
        wanted = pd.Index(["model", "prediction", "_settings", "_touch", "_foreign"])
        rows = rows.reindex(columns=rows.columns.union(wanted))
        return rows.assign(
            model=rows["model"].astype("str").fillna(_UNNAMED_MODEL),
            _foreign=rows["_foreign"].astype("boolean").fillna(False).astype(bool),
        )

    def _append(self, rows: pd.DataFrame) -> None:
        if len(rows):
            rows = rows.rename(columns={v.name: v.name + self.suffix for v in VARIABLES})
            records = rows.reset_index(names="scan").to_dict("records")
            record_rows(self.run, self.store, self.measure, as_rows(records))


def _require_same_kind(loaded: LoadedModel, store: Store, any_sensor: bool) -> None:
    card = loaded.card
    if (card.features.method == "signs") != (store.kind == "oct"):
        kinds = ["prints", "OCT volumes"][:: 1 if store.kind == "oct" else -1]
        raise FsdistError(f"The model was trained on {kinds[0]}, but the store holds {kinds[1]}.")
    _ = loaded.descriptor  # which refuses features that have changed since
    if card.optics and card.optics != stored_optics(store) and not any_sensor:
        raise FsdistError(
            "The model was trained on scans with another scanner profile. "
            "Train one for this scanner, or give --any-sensor."
        )


def _suffix(contents: Contents, name: str | None) -> str:
    """Return what ends the names of the results. SQL and some disks do not tell A from a."""
    if name is None:
        return ""
    if not _NAME.fullmatch(name):
        raise FsdistError(f"--name takes up to 40 letters, digits and underscores, not {name!r}.")
    others = [contents.variables_of(step) for step in contents.steps if step != f"{DETECT}_{name}"]
    taken = {column.casefold() for column in set(contents.metadata).union(*others)}
    for variable in named_variables(f"_{name}"):
        if variable.name.casefold() in taken or variable.name in {v.name for v in VARIABLES}:
            raise FsdistError(f"The store has a column {variable.name}. Give another --name.")
    return f"_{name}"


def _chosen(run: Run, store: Store, where: str | None, summary: Summary) -> pd.DataFrame:
    """Return the metadata of the scans that meet `where` and can be measured."""
    contents = run.contents(store)
    wanted = contents.catalog if where is None else select_with_live(run.table(store), where)
    errors = contents.readable["_error"].filter(wanted.index)
    if len(unread := wanted.index.difference(errors.index)):
        summary.lists["Left out, as their ingest failed"] = unread.tolist()
        summary.unread = len(unread)
    summary.failed |= errors.dropna().to_dict()
    return contents.metadata.loc[errors.index[errors.isna()]]


def _declined(causes: pd.Series) -> pd.DataFrame:
    return pd.DataFrame({"_error": causes, "_foreign": False})


def _in_whole_touches(frames: pd.DataFrame) -> Iterator[pd.DataFrame]:
    ends = frames["touch"].value_counts().sort_index().cumsum()
    for _, part in frames.groupby(frames["touch"].map(ends // _SCANS_AT_ONCE)):
        yield part
