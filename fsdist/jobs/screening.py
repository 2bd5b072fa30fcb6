"""The job that finds each volume's layers, scores them and gives a verdict."""

from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd

from fsdist.errors import FsdistError
from fsdist.locations import Location
from fsdist.oct.layers.candidates import Candidates, find_candidates
from fsdist.oct.layers.surfaces import Layers, fit_layers
from fsdist.oct.quality.evidence import METHOD_VERSION, score_layers
from fsdist.oct.quality.verdict import judge
from fsdist.profile.scanner import BUILT_IN, PAPER_SHAPE, Scanner, load_scanner
from fsdist.profile.thresholds import Thresholds
from fsdist.runtime.measuring import Step, measure_volumes
from fsdist.runtime.runs import Run, RunOptions
from fsdist.runtime.summary import Summary
from fsdist.runtime.volume_graphs import Subject, VolumeMethod
from fsdist.store.contents import SCREEN
from fsdist.store.digests import digest_of
from fsdist.store.folder import Store
from fsdist.store.records import values_of
from fsdist.store.scanners import layout_of, optics_of, remember_scanner, stored_scanner
from fsdist.store.table import shape_text


def screen(
    store: Location, *, scanner: Scanner | Location | None = None, **options: Unpack[RunOptions]
) -> Summary:
    """Give layers, scores and a verdict to each volume that lacks current ones.

    `scanner` replaces the store's profile. If only its thresholds differ, no voxel is read.
    """
    with Run(**options) as run:
        opened = Store.open(store, "oct")
        profile = stored_scanner(opened)
        if scanner is not None:
            profile = _with_layout(load_scanner(scanner), profile)
            # Set here too, so that a dry run sees what the new profile would outdate.
            run.contents(opened).optics = optics_of(profile)
            if not run.dry_run:
                remember_scanner(opened, profile)
        summary = screen_volumes(run, opened, profile)
        _describe(run.table(opened), summary)
        return summary


def screen_volumes(
    run: Run, store: Store, scanner: Scanner | None, scans: pd.Index | None = None
) -> Summary:
    """Screen as one step of a run."""
    shapes = run.contents(store).usable["shape"]
    if scanner is None and len(shapes) and shape_text(PAPER_SHAPE) not in shapes.unique():
        raise FsdistError(
            f"The volumes are {shapes.iloc[0]}, and only 200x200x512 has a default scanner. "
            f"Give --scanner with a profile file or one of {', '.join(BUILT_IN)}."
        )
    thresholds = (scanner or BUILT_IN["oct-finger"]).thresholds
    step = Step(SCREEN, {"method": METHOD_VERSION}, complete=partial(_judged, thresholds))
    judged_again = _judge_again(run, store, step, thresholds)
    method = VolumeMethod(scanner, per_slab=_candidates, stages=[_fits, _scores])
    summary = measure_volumes(run, store, step, method, scans=scans)
    if judged_again:
        summary.notes.append(f"The thresholds are new: {judged_again} scans are judged again.")
    return summary


def _with_layout(profile: Scanner, remembered: Scanner | None) -> Scanner:
    """The volumes are stored as they were read, so only an ingest can change the file layout."""
    stored, given = layout_of(remembered), layout_of(profile)
    if changed := [key for key in given if key != "shape" and given[key] != stored.get(key)]:
        raise FsdistError(
            f"The profile's {', '.join(changed)} would change how the files are read. "
            "Ingest them again with this profile."
        )
    return Scanner.model_validate(profile.model_dump(exclude_unset=True) | stored)


def _candidates(slab: np.ndarray, _first_row: int, subject: Subject) -> Candidates:
    return find_candidates(slab, subject.scanner)


def _fits(candidates: Candidates, subject: Subject) -> Layers:
    return fit_layers(candidates, subject.scanner)


def _scores(layers: Layers, subject: Subject) -> dict[str, Any]:
    return score_layers(layers, subject.scanner)


def _judged(thresholds: Thresholds, rows: pd.DataFrame) -> pd.DataFrame:
    scored = values_of(rows[rows["_error"].isna()])
    if not len(scored):
        return rows
    evidence = {name: column.to_numpy() for name, column in scored.items()}
    verdict = pd.DataFrame(judge(evidence, thresholds), index=scored.index)
    verdict = verdict.astype({"accepted": "boolean", "defect": "str"}).reindex(rows.index)
    return rows.assign(**verdict, _thresholds=digest_of(thresholds.model_dump()))


def _judge_again(run: Run, store: Store, step: Step, thresholds: Thresholds) -> int:
    """Renew, from the stored evidence, the verdicts that other thresholds gave."""
    contents = run.contents(store)
    rows = contents.finished(SCREEN, step.digest)
    stale = rows[rows["_thresholds"] != digest_of(thresholds.model_dump())] if len(rows) else rows
    if len(stale) and not run.dry_run:
        contents.records(SCREEN).append(step.complete(stale))
        run.changed(store)
    return len(stale)


def _describe(table: pd.DataFrame, summary: Summary) -> None:
    """Tally the whole store, not just this run's scans."""
    judged = table[table["status"] == "ok"]
    accepted = int(judged["accepted"].sum())
    summary.counts = {"accepted": accepted, "rejected": len(judged) - accepted}
    summary.defects = judged["defect"].value_counts().drop("none", errors="ignore").to_dict()
    shapes = table["shape"].dropna()
    if shapes.nunique() > 1:
        usual = shapes.mode().iloc[0]
        odd = shapes[shapes != usual]
        summary.lists[f"Not of the usual shape, {usual}"] = [f"{n} ({s})" for n, s in odd.items()]
