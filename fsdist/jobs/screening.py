"""The job that finds each volume's layers, scores them and gives a verdict."""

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
from fsdist.store.records import values_of
from fsdist.store.scanners import DEFAULT_OPTICS, layout_of, thresholds_of
from fsdist.store.table import shape_text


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
        _describe(run.table(opened), summary)
        return summary


def screen_volumes(run: Run, store: Store, scans: pd.Index | None = None) -> Summary:
    """Screen as one step of a run."""
    contents = run.contents(store)
    shapes = contents.usable["shape"]
    if contents.scanner is None and len(shapes) and shape_text(PAPER_SHAPE) not in shapes.unique():
        raise FsdistError(
            f"The volumes are {shapes.iloc[0]}, and only 200x200x512 has a default scanner. "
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
    rows = contents.finished(SCREEN.name, settings_of(SCREEN))
    stale = rows[rows["_thresholds"] != thresholds_of(scanner)] if len(rows) else rows
    if len(stale) and not run.dry_run:
        evidence = {name: column.to_numpy() for name, column in values_of(stale).items()}
        verdict = pd.DataFrame(judge(evidence, scanner.thresholds), index=stale.index)
        with run.recording(store, "judge", Summary("judge", scans=len(stale)), {}):
            renewed = stale.assign(**verdict, _thresholds=thresholds_of(scanner))
            contents.records(SCREEN.name).amend(renewed)
    return len(stale)


def _describe(table: pd.DataFrame, summary: Summary) -> None:
    """Tally the whole store, not just this run's scans."""
    judged = table[table["defect"].notna()]
    accepted = int(judged["accepted"].sum())
    summary.counts = {"accepted": accepted, "rejected": len(judged) - accepted}
    summary.defects = judged["defect"].value_counts().drop("none", errors="ignore").to_dict()
    shapes = table["shape"].dropna()
    if shapes.nunique() > 1:
        usual = shapes.mode().iloc[0]
        odd = shapes[shapes != usual]
        summary.lists[f"Not of the usual shape, {usual}"] = [f"{n} ({s})" for n, s in odd.items()]
    for defect, count in summary.defects.items():
        # Fingers fail in many ways, and a wrong profile in one.
        if count > max(len(judged) / 2, 1):
            summary.notes.append(
                f"Most scans are {defect}, so the scanner profile is the likely cause. "
                "`fsdist inspect SOURCE --scanner PROFILE` checks it against the files."
            )
