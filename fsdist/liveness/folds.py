"""Which prints belong together, and folds that keep them together."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fsdist.errors import FsdistError

Flags = NDArray[np.bool_]
Numbers = NDArray[np.intp]

FOLDS = 5
_GROUPINGS = {"subject": ["subject"], "finger": ["subject", "finger"]}


class Groups(NamedTuple):
    """A number for each row. Rows with the same number never lie on both sides of a fold."""

    numbers: Numbers
    by: str
    """subject, finger, finger_group or name."""
    note: str | None = None
    """What to tell the user, if the metadata does not allow honest folds."""


def groups_of(table: pd.DataFrame, live: Flags) -> Groups:
    """Group rows by subject, else by finger, else in runs of neighbouring names.

    Equal numbers in different folders are taken for the same person, which errs on the safe side.
    Groups in which an audit found the same finger or picture become one.
    """

    def can_be_split(numbers: Numbers) -> bool:
        return min(len(set(numbers[live])), len(set(numbers[~live]))) >= 2

    def with_audit(numbers: Numbers) -> Numbers:
        merged = _merged(numbers, table.filter(["finger_group", "copy_group"]))
        return merged if can_be_split(merged) else numbers

    runs = _runs(table.index, live)
    for by, columns in _GROUPINGS.items():
        known = table[by].notna().to_numpy() if by in table else np.zeros(len(table), bool)
        if not known.any():
            continue
        numbers = np.where(known, numbered(table, columns) + runs.max() + 1, runs)
        if can_be_split(numbers):
            unknown = f"{(~known).sum():,} scans have no {by}, so the folds may flatter the model."
            return Groups(with_audit(numbers), by, None if known.all() else unknown)
    if is_audited(table) and can_be_split(fingers := numbered(table, ["finger_group"])):
        return Groups(with_audit(fingers), "finger_group")
    return Groups(
        with_audit(runs),
        "name",
        "The metadata names no two subjects or fingers for each label, so folds are runs of "
        "neighbouring names. One finger may lie on both sides, which flatters the error rates. "
        "Give subject or finger with --pattern or --metadata, or run `fsdist audit`.",
    )


def is_audited(table: pd.DataFrame) -> bool:
    """Whether `audit` has said of every scan that could be read which finger it shows."""
    if "finger_group" not in table:
        return False
    is_known = table["finger_group"].notna()
    has_failed = table.reindex(columns=["status"])["status"] == "failed"
    return bool(is_known.any() and (is_known | has_failed).all())


def _merged(numbers: Numbers, links: pd.DataFrame) -> Numbers:
    """Give groups one number if their rows share a value in a column of `links`, in chains too."""
    merged = pd.Series(numbers, links.index)
    while True:
        before = merged
        for _, values in links.items():
            merged = merged.groupby(values).transform("min").fillna(merged).astype(np.intp)
            merged = merged.groupby(numbers).transform("min")
        if merged.equals(before):
            return merged.to_numpy()


def grouped_folds(live: Flags, groups: Numbers, count: int = FOLDS, seed: int = 0) -> Numbers:
    """Return each row's fold, from 0. Whichever fold is left out, both labels remain."""
    from sklearn.model_selection import StratifiedGroupKFold

    count = min(count, len(set(groups[live])), len(set(groups[~live])))
    if count < 2:
        raise FsdistError(
            f"{live.sum()} live and {(~live).sum()} spoof scans are too few to hold any out. "
            "Give each label scans of at least two fingers."
        )
    folds = np.empty(len(live), np.intp)
    splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
    for fold, (_, held_out) in enumerate(splitter.split(live, live, groups)):
        folds[held_out] = fold
    for label in (live, ~live):
        if len(set(folds[label])) == 1:
            moved = groups == groups[label][0]
            folds[moved] = (folds[moved] + 1) % count
    return np.unique(folds, return_inverse=True)[1]


def paper_folds(live: Flags, seed: int = 0) -> Numbers:
    """Cut each label into random halves, as the paper does. One finger then lies in both."""
    order = np.random.default_rng(seed).permutation(len(live))
    folds = np.empty(len(live), np.intp)
    folds[order[np.argsort(live[order], kind="stable")]] = np.arange(len(live)) % 2
    return folds


def numbered(table: pd.DataFrame, columns: list[str]) -> Numbers:
    """Give one number to rows that agree in all of `columns` that the table has."""
    present = [name for name in columns if name in table]
    if not present:
        return np.zeros(len(table), np.intp)
    return table.groupby(present, dropna=False, sort=False).ngroup().to_numpy()


def folders_of(table: pd.DataFrame) -> list[str]:
    return [str(scan).rpartition("/")[0] for scan in table.index.tolist()]


def _runs(names: pd.Index, live: Flags) -> Numbers:
    """Files of one finger mostly sort together, so runs leak less than random folds do."""
    places = pd.Series(names).groupby(live).rank(method="first").to_numpy(np.intp) - 1
    return places * FOLDS // np.where(live, live.sum(), (~live).sum())
