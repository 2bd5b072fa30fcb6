"""Choosing scans to train on, so that the test split still tests."""

from typing import NamedTuple

import pandas as pd

from fsdist.errors import FsdistError
from fsdist.liveness.card import RESOLUTION_TOLERANCE, sensor_key
from fsdist.liveness.folds import is_audited
from fsdist.liveness.touches import touches_of
from fsdist.names import is_among

LABELS = ("live", "spoof")

_SOURCE_OF_LABELS = "Labels come from folders named Live and Spoof, or from --metadata."


class TrainingSet(NamedTuple):
    table: pd.DataFrame
    lists: dict[str, list[str]]
    """What the user should see, by heading."""
    notes: list[str]


def training_set(
    table: pd.DataFrame,
    wanted: pd.Index,
    digests: pd.Series,
    *,
    pool_sensors: bool = False,
    include_test: bool = False,
) -> TrainingSet:
    """Return those of the `wanted` scans that are fit to train on.

    `table` is the whole store, and `digests` name its scans' contents.
    """
    table = table.reindex(columns=table.columns.union(["label", "split"], sort=False))
    test = table[(table["split"] == "test") & (not include_test)]
    chosen = table.loc[wanted]
    lists: dict[str, list[str]] = {}
    notes = []
    if unlabelled := (~chosen["label"].isin(LABELS)).sum():
        notes.append(f"{unlabelled:,} scans have no label, and were left out. {_SOURCE_OF_LABELS}")
    chosen = chosen[chosen["label"].isin(LABELS)]
    if held_back := is_among(chosen.index, test.index).sum():
        notes.append(
            f"{held_back:,} scans of the test split were left out. --include-test trains on them."
        )
    chosen = chosen[~is_among(chosen.index, test.index)]

    pictures = pictures_of(table, digests)

    def leave_out(heading: str, unfit: pd.Series) -> pd.DataFrame:
        unfit &= digests[chosen.index].notna()  # a scan that could not be read fails later
        if unfit.any():
            lists[f"Left out, as {heading}"] = chosen.index[unfit].tolist()
        return chosen[~unfit]

    chosen = leave_out(
        "the test split has the same image", pictures[chosen.index].isin(pictures[test.index])
    )
    labels = chosen["label"].groupby(pictures[chosen.index]).transform("nunique")
    chosen = leave_out("the same image is labelled both live and spoof", labels > 1)
    chosen = leave_out("copies of other training images", are_repeats(chosen, digests, pictures))

    dropped = [f"{heading}: {len(scans):,}." for heading, scans in lists.items()]
    for label in LABELS:
        if (table["label"] == label).any() and not (table.loc[wanted, "label"] == label).any():
            dropped.append(f"--where leaves out every {label} scan.")
    require_both_labels(chosen, notes + dropped)
    if not pool_sensors:
        _require_one_sensor(chosen)
    if len(test):
        overlap = overlap_of(chosen, test)
        lists |= overlap.lists
        notes += overlap.notes
    return TrainingSet(chosen, lists, notes)


def pictures_of(table: pd.DataFrame, digests: pd.Series) -> pd.Series:
    """Give copies one name: those with the same pixels, and the near copies that `audit` found."""
    if "copy_group" not in table:
        return digests
    return table["copy_group"].groupby(digests).transform("first").fillna(digests)


def are_repeats(table: pd.DataFrame, digests: pd.Series, pictures: pd.Series) -> pd.Series:
    """Say which rows copy an earlier one. A touch's frames may look alike, but all are wanted."""
    touch, digests = pd.Series(touches_of(table).numbers, table.index), digests[table.index]
    in_another_touch = touch != touch.groupby(pictures[table.index]).transform("first")
    return digests.notna() & (in_another_touch | digests.duplicated())


class Overlap(NamedTuple):
    lists: dict[str, list[str]]
    notes: list[str]


def overlap_of(training: pd.DataFrame, test: pd.DataFrame) -> Overlap:
    """Say whether a finger is among both: for sure after an audit, else as far as names tell."""
    lists, notes = {}, []
    if fingers := _values(training, "finger_group") & _values(test, "finger_group"):
        scans = test.index[test["finger_group"].isin(fingers)].tolist()
        lists["Test scans of a finger that is in training"] = scans
        notes.append(
            f"The audit found {len(fingers):,} fingers in both training and test, on "
            f"{len(scans):,} test scans. They flatter the test's error rates."
        )
    is_sure = is_audited(training) and is_audited(test)
    if is_sure and not fingers:
        notes.append("The audit found no finger in both training and test.")
    person = "subject" if _values(training, "subject") else "finger"
    shared = sorted(map(str, _values(training, person) & _values(test, person)))
    # An audit compares fingers, so it cannot tell that two of them are one person's.
    if shared and (person == "subject" or not is_sure):
        lists[f"{person.capitalize()}s in both the training and the test split"] = shared
    if shared and not is_sure:
        notes.append(
            f"{len(shared):,} {person}s are named in both training and test. Unless the numbers "
            "restart in each folder, they flatter the test's error rates. `fsdist audit` can tell."
        )
    return Overlap(lists, notes)


def require_both_labels(table: pd.DataFrame, reasons: list[str]) -> None:
    live, spoof = ((table["label"] == label).sum() for label in LABELS)
    if not (live and spoof):
        raise FsdistError(
            " ".join(
                [
                    f"Training needs both labels, but has {live:,} live and {spoof:,} spoof scans.",
                    *reasons,
                    *([] if reasons else [_SOURCE_OF_LABELS]),
                ]
            )
        )


def sensors_of(table: pd.DataFrame) -> list[str]:
    names = sorted(map(str, _values(table, "sensor")))
    return list({sensor_key(name): name for name in names}.values())


def _require_one_sensor(table: pd.DataFrame) -> None:
    """A model of several sensors can learn the sensor in place of the finger."""
    sensors, resolutions = sensors_of(table), sorted(_values(table, "ppi"))
    if sensors and table["sensor"].isna().any():
        sensors.append("one with no name")
    if len(sensors) > 1:
        found, example = f"sensors ({', '.join(sensors)})", f"sensor = '{sensors[0]}'"
    elif resolutions and resolutions[-1] > resolutions[0] * (1 + RESOLUTION_TOLERANCE):
        found = f"resolutions ({resolutions[0]:g} to {resolutions[-1]:g} ppi)"
        example = f"ppi = {resolutions[0]:g}"
    else:
        return
    raise FsdistError(
        f"The scans come from several {found}. Train a model for each, as with "
        f'--where "{example}", or give --pool-sensors.'
    )


def _values(table: pd.DataFrame, column: str) -> set:
    return set(table[column].dropna()) if column in table else set()
