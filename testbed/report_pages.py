"""Large stores to report on, and a browser to open the reports in."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import Browser, sync_playwright

from fsdist.store.contents import INGEST, METADATA, Contents
from fsdist.store.folder import Store

_OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


@contextmanager
def chromium(program: str) -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_OFFLINE)


def enlarge(store: Path, count: int) -> None:
    """Add scans that share the arrays of the stored ones, until there are `count`.

    Each gets a random name and noise on every measurement, so the table is hard to compress.
    """
    rng = np.random.default_rng(0)
    contents = Contents(Store.open(store))
    originals = contents.usable.index[rng.integers(len(contents.usable), size=count)]
    originals = originals[len(contents.catalog) :]
    subjects = [f"{number:05}" for number in rng.integers(count // 20, size=len(originals))]
    names = [f"site-{s[-1]}/{s}/{uuid.UUID(bytes=rng.bytes(16))}" for s in subjects]
    for step in (INGEST, METADATA, *contents.steps):
        rows = contents.rows(step).reindex(originals).set_axis(pd.Index(names, dtype="str"))
        if step == METADATA:
            rows["subject"] = subjects
        elif step != INGEST:
            for name in rows.select_dtypes(float).filter(regex="^(?!_|nfiq)"):
                rows[name] *= rng.uniform(0.98, 1, len(rows))
            if "prediction" in rows:
                rows["prediction"] = np.where(rows["liveness"] > 50, "live", "spoof")
        contents.records(step).append(rows)
        contents.records(step).merge()
