"""The job that finds each volume's layers, scores them and gives a verdict."""

from collections import Counter
from contextlib import nullcontext
from typing import Unpack

import pandas as pd

from fsdist.errors import FsdistError
from fsdist.jobs.profiles import LOST, change_profile, remembered_profile
from fsdist.locations import Location
from fsdist.oct.assessment import SCREEN
from fsdist.oct.quality.verdict import judge
from fsdist.profile.scanner import BUILT_IN, PAPER_SHAPE, Scanner, load_scanner
from fsdist.runtime.measuring import measure_scans
from fsdist.runtime.recording import settings_of
from fsdist.runtime.runs import Run, RunOptions, takes_run_options
from fsdist.runtime.summary import Summary
from fsdist.store.folder import Store
from fsdist.store.records.rows import values_of
from fsdist.store.scanners import DEFAULT_OPTICS, layout_of, thresholds_of
from fsdist.store.views.contents import Contents
from fsdist.store.views.table import shape_text, table_of
from fsdist.variables.defects import DEFECTS, SETUP_DEFECTS


@takes_run_options
def screen(
    store: Location,
    *,
    scanner: Scanner | Location | None = None,
    where: str | None = None,
    **options: Unpack[RunOptions],
) -> Summary:
    """Give layers, scores and a verdict to each volume that lacks current ones.

    Parameters
    ----------
    store : path or URL
        A store of OCT volumes.
    scanner : str, path or Scanner, optional
        Replaces the store's profile. If only its thresholds differ, no voxel is read.
    where : str, optional
        An SQL condition that chooses the volumes.
    **options

    Examples
    --------
    >>> np.save("finger.npy", fsdist.simulate_volume(seed=1)[0])
    >>> _ = fsdist.ingest_oct("finger.npy", "store")
    >>> fsdist.screen("store").counts
    {'accepted': 1, 'rejected': 0}
    """
    with Run(**options) as run:
        opened = Store.open(store, "oct")
        profile = None
        if scanner is not None:
            profile, remembered = load_scanner(scanner), remembered_profile(run, opened)
            if run.contents(opened).profile != LOST:
                profile = _with_layout(profile, remembered)
        # The condition is about the table as the user saw it, which a new profile may empty.
        scans = run.selected(opened, where)
        if profile is not None:
            change_profile(run, opened, profile)
        summary = screen_volumes(run, opened, scans)
        _describe(run.contents(opened), summary)
        return summary


def screen_volumes(run: Run, store: Store, scans: pd.Index | None = None) -> Summary:
    """Screen as one step of a run."""
    contents = run.contents(store)
    shapes = Counter[str]() if contents.scanner else _shapes(contents)
    if shapes and shape_text(PAPER_SHAPE) not in shapes:
        raise FsdistError(
            f"The volumes are {next(iter(shapes))}, and only 200x200x512 has a default scanner. "
            f"Give --scanner with a profile file or one of {', '.join(BUILT_IN)}."
        )
    summary = measure_scans(run, store, SCREEN, scans)
    # Last, since another run may have changed the thresholds meanwhile.
    if judged_again := _judge_again(run, store):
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


def _judge_again(run: Run, store: Store) -> int:
    """Renew, from the stored evidence, the verdicts that other thresholds gave."""
    contents = run.contents(store)
    scanner = contents.scanner or BUILT_IN[DEFAULT_OPTICS]
    summary = Summary("judge")
    with nullcontext() if run.dry_run else run.recording(store, summary.step, summary, {}):
        for part in contents.parts():
            rows = part.finished(SCREEN.name, settings_of(SCREEN))
            stale = rows[rows["_thresholds"] != thresholds_of(scanner)] if len(rows) else rows
            summary.scans += len(stale)
            if len(stale) and not run.dry_run:
                evidence = {name: column.to_numpy() for name, column in values_of(stale).items()}
                verdict = pd.DataFrame(judge(evidence, scanner.thresholds), index=stale.index)
                renewed = stale.assign(**verdict, _thresholds=thresholds_of(scanner))
                part.records(SCREEN.name).amend(renewed)
    return summary.scans


def _shapes(contents: Contents) -> Counter[str]:
    counts = (part.ingested["shape"].value_counts().to_dict() for part in contents.parts())
    return sum(map(Counter, counts), Counter())


def _describe(contents: Contents, summary: Summary) -> None:
    """Tally the whole store, not just this run's scans."""
    defects, shapes, accepted = Counter[str](), Counter[str](), 0
    for table in map(table_of, contents.parts()):
        defects.update(table["defect"].value_counts().to_dict())
        shapes.update(table["shape"].value_counts().to_dict())
        accepted += int(table["accepted"].sum())
    summary.counts = {"accepted": accepted, "rejected": defects.total() - accepted}
    summary.defects = {name: count for name, count in defects.most_common() if name != "none"}
    if len(shapes) > 1:
        [(usual, _)] = shapes.most_common(1)
        summary.lists[f"Not of the usual shape, {usual}"] = [
            f"{scan} ({shape})"
            for part in contents.parts()
            for scan, shape in part.ingested["shape"].dropna().items()
            if shape != usual
        ]
    rejections = [name for name in summary.defects if not DEFECTS[name].accepted]
    set_up = sum(defects[name] for name in SETUP_DEFECTS)
    # Fingers fail in many ways, and a wrong profile in one.
    if rejections and (
        2 * set_up > defects.total() or 2 * defects[rejections[0]] > max(defects.total(), 2)
    ):
        summary.notes.append(
            f"Most scans fail alike, as {rejections[0]}, so the scanner profile is the likely "
            "cause. `fsdist inspect SOURCE --scanner PROFILE` checks it against the files."
        )
