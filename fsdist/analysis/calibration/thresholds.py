"""Thresholds from the user's own good and bad labels. Only the table is read, never a voxel."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
import tomli_w

from fsdist.analysis.calibration.marks import OUTDATED, good_or_bad, is_current, judged_scans
from fsdist.analysis.calibration.search import best_thresholds
from fsdist.errors import FsdistError
from fsdist.liveness.intervals import Rate, share
from fsdist.locations import Location, filesystem, write_file
from fsdist.oct.quality.verdict import EVIDENCE, judge
from fsdist.profile.documents import read_toml
from fsdist.profile.scanner import BUILT_IN, Scanner
from fsdist.profile.thresholds import Thresholds
from fsdist.store.folder import Store
from fsdist.store.scanners import stored_scanner

FOLDS = 5


class Errors(NamedTuple):
    """Shares with 95% intervals."""

    good_rejected: Rate
    bad_accepted: Rate


class Calibration(NamedTuple):
    thresholds: dict[str, float]
    earlier_thresholds: dict[str, float]
    errors: Errors
    """Cross-validated: each scan was judged by thresholds chosen without it or its subject."""
    earlier_errors: Errors
    notes: list[str]


def calibrate(
    store: Location,
    profile: Location,
    *,
    labels: str | None = None,
    marks: Location | None = None,
    false_rejection: float = 0.015,
    where: str | None = None,
) -> Calibration:
    """Write the store's scanner profile, with thresholds that fit your own good and bad labels.

    The store keeps its verdicts until `screen` is given the new profile.

    Parameters
    ----------
    store : path or URL
        A store of OCT volumes that has been screened.
    profile : path or URL
        The TOML file to write.
    labels : str, optional
        A column of good and bad. By default `mark`, or else `truth`.
    marks : path or URL, optional
        Take that column from this table, and not from the store.
    false_rejection : float
        The share of good scans that may be rejected.
    where : str, optional
        An SQL condition that chooses the scans.

    Returns
    -------
    Calibration
        The thresholds and their cross-validated errors, before and now.

    Examples
    --------
    >>> _ = fsdist.write_volumes("scans", 12, shape=(90, 90, 256))
    >>> _ = fsdist.ingest_oct(
    ...     "scans", "store", scanner="scans/scanner.toml", metadata="scans/truth.csv"
    ... )
    >>> _ = fsdist.screen("store")
    >>> fsdist.calibrate("store", "mine.toml").errors.bad_accepted.n
    4
    """
    if not 0 <= false_rejection < 1:
        raise FsdistError("The false rejection rate is a share from 0 to 1, such as 0.015.")
    opened = Store.open(store, "oct")
    scanner = stored_scanner(opened) or BUILT_IN["oct-finger"]
    _refuse_other_file(profile, scanner)
    scans, left_out = judged_scans(opened, where)
    if not is_current(scans).any():
        raise FsdistError(f"The scans {OUTDATED} Then calibrate.")
    good, notes = good_or_bad(opened, scans, labels, marks)
    found = calibrate_table(
        scans.loc[good.index], good.to_numpy(), scanner.thresholds, false_rejection
    )
    facts = scanner.model_dump(mode="json", exclude_defaults=True, exclude_none=True)
    write_file(profile, tomli_w.dumps(facts | {"thresholds": found.thresholds}).encode())
    return found._replace(notes=left_out + notes + found.notes)


def calibrate_table(
    scans: pd.DataFrame, good: np.ndarray, start: Thresholds, false_rejection: float
) -> Calibration:
    """Do the same on rows of results in memory."""
    if good.sum() < FOLDS:
        raise FsdistError(f"Only {good.sum()} scans are labelled good. Label at least {FOLDS}.")
    evidence = {name: scans[name].to_numpy(float) for name in EVIDENCE}
    groups = _subjects(scans)
    folds = _folds(groups, good)
    accepted = np.zeros(len(good), bool)
    for fold in np.unique(folds):
        held_out = folds == fold
        rest = {name: values[~held_out] for name, values in evidence.items()}
        limits = best_thresholds(rest, good[~held_out], start, false_rejection)
        accepted[held_out] = judge(evidence, limits)["accepted"][held_out]
    errors = _errors(accepted, good, groups)
    return Calibration(
        thresholds=best_thresholds(evidence, good, start, false_rejection).model_dump(),
        earlier_thresholds=start.model_dump(),
        errors=errors,
        earlier_errors=_errors(judge(evidence, start)["accepted"], good, groups),
        notes=_caveats(errors.good_rejected, false_rejection),
    )


def _subjects(scans: pd.DataFrame) -> np.ndarray:
    """Number the subjects. A scan without one is its own, as is each if there are too few."""
    own = np.arange(len(scans))
    if "subject" not in scans or scans["subject"].nunique() < FOLDS:
        return own
    numbers = pd.factorize(scans["subject"])[0]
    return np.unique(np.where(numbers < 0, len(scans) + own, numbers), return_inverse=True)[1]


def _folds(groups: np.ndarray, good: np.ndarray) -> np.ndarray:
    """Deal out the groups in order of their bad scans, so that each fold gets its share."""
    bad = np.bincount(groups, ~good)
    order = np.lexsort((np.random.default_rng(0).random(len(bad)), bad))
    return (np.argsort(order) % FOLDS)[groups]


def _errors(accepted: np.ndarray, good: np.ndarray, groups: np.ndarray) -> Errors:
    return Errors(share(~accepted[good], groups[good]), share(accepted[~good], groups[~good]))


def _caveats(rejected: Rate, wanted: float) -> list[str]:
    if rejected.low > wanted:
        return [f"On scans held out, the thresholds miss the rate of {wanted:.1%}. Label more."]
    if wanted and rejected.n < (needed := math.ceil(3 / wanted)):
        return [f"It takes about {needed} good scans to confirm {wanted:.1%}, not {rejected.n}."]
    return []


def _refuse_other_file(profile: Location, scanner: Scanner) -> None:
    """Replace nothing but an earlier profile of the same scanner."""
    fs, path = filesystem(profile)
    if not fs.exists(path):
        return
    try:
        existing = read_toml(profile, Scanner).model_copy(update={"thresholds": scanner.thresholds})
    except FsdistError:
        existing = None
    if existing is None or existing.model_dump() != scanner.model_dump():
        raise FsdistError(f"{profile} exists and is not this store's profile. Name a new file.")
