"""Large and random stores to report on, grown from small ones."""

import uuid
from pathlib import Path

import numpy as np
import pandas as pd

import fsdist
from fsdist.store.folder import Store
from fsdist.store.views.contents import INGEST, Contents
from fsdist.variables.defects import DEFECTS

SITES = ("St Mary", "St", "north", "O'Neill ward", "Zürich")
MATERIALS = ("latex", "silicone", "wood glue")
CAUSES = ("{}.png is no image.", "it has 7 rows, and {} needs 64.", "the disk is full.")


def enlarge(store: Path, count: int, seed: int = 0) -> None:
    """Add scans that share the arrays of the stored ones, until there are `count`.

    Each gets a random name and noise on every measurement, so the table is hard to compress.
    """
    rng = np.random.default_rng(seed)
    contents = Contents(Store.open(store))
    originals = contents.usable.index[rng.integers(len(contents.usable), size=count)]
    originals = originals[len(contents.catalog) :]
    subjects = [f"{number:03}" for number in rng.integers(count // 20 + 1, size=len(originals))]
    names = [f"site-{s[-1]}/{s}/{uuid.UUID(bytes=rng.bytes(16))}" for s in subjects]
    scans = pd.Index(names, dtype="str")
    metadata = contents.metadata.loc[originals].set_axis(scans).assign(subject=subjects)
    for step in (INGEST, *contents.steps):
        rows = contents.rows(step).reindex(originals).set_axis(scans).dropna(subset="_time")
        if step != INGEST:
            for name in rows.select_dtypes(float).filter(regex="^(?!_|nfiq)"):
                rows[name] *= rng.uniform(0.98, 1, len(rows))
            if "prediction" in rows:
                rows["prediction"] = _predictions(rows["liveness"])
        contents.records(step).append(rows)
        contents.records(step).merge()
    fsdist.annotate(store, metadata.reset_index(names="scan"))


def randomise(store: Path, count: int, seed: int) -> None:
    """Enlarge a judged store, and draw its results, failures and metadata anew.

    There are ties, scores on the threshold, gaps in every column, and scans that one step failed.
    """
    enlarge(store, count, seed)
    rng = np.random.default_rng(seed)
    contents = Contents(Store.open(store))
    if contents.store.kind == "oct":
        contents.records("screen").merge(lambda rows: _with_mishaps(_verdicts(rows, rng), rng))
    else:
        contents.records("detect").merge(lambda rows: _with_mishaps(_detections(rows, rng), rng))
        contents.records("features").merge(lambda rows: _with_mishaps(rows, rng))
    fsdist.annotate(store, _metadata(contents.usable.index, rng))


def record(store: Path, step: str, rows: pd.DataFrame) -> None:
    """Give a store the results of a step without running it."""
    contents = Contents(Store.open(store))
    inputs = contents.catalog["_input"]
    contents.records(step).append(rows.assign(_input=inputs, _settings="given"))


def _predictions(liveness):
    return pd.Series(np.where(liveness > 50, "live", "spoof"), liveness.index).where(
        liveness.notna()
    )


def _scores(rng, count):
    scores = 100 * rng.beta(0.7, 0.7, count)
    return np.where(rng.random(count) < 0.3, scores.round(-1), scores)


def _verdicts(rows, rng):
    quality = _scores(rng, len(rows))
    kept, dropped = (
        [n for n, d in DEFECTS.items() if d.accepted == is_it] for is_it in (True, False)
    )
    dropped = rng.choice(dropped[1:], 5, replace=False)
    defect = np.where(quality >= 50, rng.choice(kept, len(rows)), rng.choice(dropped, len(rows)))
    rows = rows.assign(quality=quality, accepted=quality >= 50, defect=defect, field_mm=3.96)
    rows.loc[rng.random(len(rows)) < 0.04, ["quality", "accepted", "defect"]] = (
        np.nan,
        False,
        "too_small",
    )
    return rows


def _detections(rows, rng):
    liveness = pd.Series(_scores(rng, len(rows)), rows.index)
    return rows.assign(
        liveness=liveness, prediction=_predictions(liveness), trained_on=rng.random(len(rows)) < 0.2
    )


def _with_mishaps(rows, rng):
    """Let some rows fail, and leave out a few."""
    failed = rng.random(len(rows)) < 0.12
    errors = pd.Series([rng.choice(CAUSES).format(scan) for scan in rows.index], rows.index)
    values = [name for name in rows if not name.startswith("_") and "model" not in name]
    rows = rows.assign(
        **{name: rows[name].mask(failed) for name in values}, _error=errors.where(failed)
    )
    return rows[rng.random(len(rows)) > 0.05]


def _metadata(scans, rng):
    def some(values, known=0.9):
        return pd.Series(values).convert_dtypes().where(rng.random(len(scans)) < known)

    count = len(scans)
    label = some(rng.choice(["live", "spoof"], count), rng.choice([0.25, 0.8]))
    days = pd.Timestamp("2026-01-15") + pd.to_timedelta(rng.integers(40, size=count), "D")
    columns = {
        "scan": scans,
        "site": some(rng.choice(SITES, count)),
        "date": some(days.strftime("%Y-%m-%d")),
        "seen at": some(days + pd.to_timedelta(rng.choice([0, 9], count), "h")),
        "age": some(rng.integers(18, 80, count)),
        "weight": some(rng.normal(70, 12, count).round(1)),
        "consent": some(rng.random(count) < 0.7),
        "split": some(rng.choice(["train", "test"], count)),
        "label": label,
        "material": some(rng.choice(MATERIALS, count)).where(label == "spoof"),
    }
    return pd.DataFrame(columns)
