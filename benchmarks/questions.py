"""`query` and `export` on 100,000 rows, beside importing dask.distributed, xarray and zarr."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import fsdist
from benchmarks.measuring import Figure, least_seconds
from fsdist.simulate.oct.volume import simulate_volume
from fsdist.store.folder import Store
from fsdist.store.views.contents import INGEST, SCREEN, Contents

ROWS = 100_000
SUMMARY = "SELECT defect, count(*), median(quality) FROM scans GROUP BY ALL"


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        store = _large_store(Path(folder))
        commands = {
            "`query`, grouping": (["query", store, SUMMARY], "1x or less"),
            "`query --csv`, every cell": (["query", store, "FROM scans", "--csv"], ""),
            "`export` to Parquet": (["export", store, f"{folder}/a.parquet"], ""),
        }
        baseline, *seconds = least_seconds(
            partial(_python, "-c", "import dask.distributed, xarray, zarr"),
            *(partial(_python, "-m", "fsdist", *words) for words, _ in commands.values()),
            runs=4,
            clock=lambda: os.times().children_user + os.times().children_system,
        )
    for (what, (_, target)), taken in zip(commands.items(), seconds, strict=True):
        measured = f"{taken / baseline:.2f}x ({taken:.2f} s of CPU)"
        yield Figure(f"{what}, {ROWS:,} rows, against the import", measured, target, "simulated")


def _python(*arguments: str) -> None:
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def _large_store(folder: Path) -> str:
    """Screen one scan, then repeat its rows under other names and with other numbers."""
    store, rng = str(folder / "store"), np.random.default_rng(0)
    np.save(folder / "a.npy", simulate_volume(0)[0])
    fsdist.ingest_oct(folder / "a.npy", store, workers=1)
    fsdist.screen(store, workers=1)
    scans = pd.Index([f"subject-{n // 40:04}/scan-{n % 40:02}" for n in range(ROWS)], name="scan")

    def repeated(row: pd.DataFrame) -> pd.DataFrame:
        rows = row.iloc[[0] * ROWS].set_axis(scans)
        numbers = [name for name in rows.select_dtypes(float) if not name.startswith("_")]
        return rows.assign(**{name: rows[name] * rng.random(ROWS) for name in numbers})

    contents = Contents(Store.open(store))
    for step in (INGEST, SCREEN):
        contents.records(step).merge(repeated)
    return store
