"""Choosing scans to train on, so that the test split still tests."""

from typing import NamedTuple

import pandas as pd

from fsdist.errors import FsdistError
from fsdist.liveness.card import RESOLUTION_TOLERANCE, sensor_key
from fsdist.names import is_among

LABELS = ("live", "spoof")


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
        notes.append(f"{unlabelled:,} scans have no label, live or spoof, and were left out.")
    chosen = chosen[chosen["label"].isin(LABELS)]
    if held_back := is_among(chosen.index, test.index).sum():
        notes.append(
            f"{held_back:,} scans of the test split were left out. --include-test trains on them."
        )
    chosen = chosen[~is_among(chosen.index, test.index)]

    def leave_out(heading: str, unfit: pd.Series) -> pd.DataFrame:
        unfit &= digests[chosen.index].notna()  # a scan that could not be read fails later
        if unfit.any():
            lists[f"Left out, as {heading}"] = chosen.index[unfit].tolist()
        return chosen[~unfit]

    chosen = leave_out(
        "the test split has the same image", digests[chosen.index].isin(digests[test.index])
    )
    labels = chosen["label"].groupby(digests[chosen.index]).transform("nunique")
    chosen = leave_out("the same image is labelled both live and spoof", labels > 1)
    chosen = leave_out("copies of other training images", digests[chosen.index].duplicated())

    require_both_labels(chosen, notes)
    if not pool_sensors:
        _require_one_sensor(chosen)
    person = "subject" if _values(chosen, "subject") else "finger"
    if shared := sorted(_values(chosen, person) & _values(test, person), key=str):
        lists[f"{person.capitalize()}s in both the training and the test split"] = list(
            map(str, shared)
        )
        notes.append(
            f"{len(shared):,} {person}s are named in both splits. If the numbers restart in each "
            f"folder, they are different {person}s; if not, the test split will flatter the model."
        )
    return TrainingSet(chosen, lists, notes)


def require_both_labels(table: pd.DataFrame, reasons: list[str]) -> None:
    live, spoof = ((table["label"] == label).sum() for label in LABELS)
    if not (live and spoof):
        raise FsdistError(
            " ".join(
                [
                    f"Training needs both labels, but has {live:,} live and {spoof:,} spoof scans.",
                    *reasons,
                    "Labels come from folders named Live and Spoof, or from --metadata.",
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
