"""The audit: what it finds of planted faults, and what it costs as a database grows."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

import fsdist
from benchmarks.commands import command, scratch
from benchmarks.measuring import Figure, real_data
from fsdist.prints.matching.findings import FINDINGS
from fsdist.runtime.summary import Progress
from fsdist.store.views.table import read_table
from testbed.clients import in_process_client
from testbed.fvc import fvc_prints
from testbed.planted_prints import Print, simulated_prints, with_faults, write_database

_PLANTINGS = 5
_SIZES = (500, 5000)
_PROJECTED = 100_000


def figures() -> Iterator[Figure]:
    if data := real_data():
        for databases, target in ((("DB1", "DB2"), True), (("DB3", "DB4"), False)):
            prints = [each for name in databases for each in fvc_prints(data, name)]
            tables = [_audited(with_faults(prints, seed, 4, 8, 2)) for seed in range(_PLANTINGS)]
            what = f"Planted in FVC2002 {' and '.join(databases)}"
            yield _found(what, pd.concat(tables), "real, tuned on", target)
    for size in _SIZES:
        faults = size // 100
        prints = with_faults(list(simulated_prints(size // 5)), 0, faults, faults, faults)
        with scratch() as folder:
            yield from _costs(store := _ingested(prints, folder), size)
            if size == max(_SIZES):
                yield _two_workers(store)


def _costs(store: Path, size: int) -> Iterator[Figure]:
    """Take the processor's time for each part, on a cluster of one thread in this process."""
    scores, scans = store.with_name("scores.parquet"), len(read_table(store))
    pairs, first_pair = scans * (scans - 1) // 2, []
    with in_process_client() as client:
        fsdist.audit(store, limit=10, client=client)  # compiles

        def note(progress: Progress) -> None:
            if progress.step == "pairs" and not progress.done:
                first_pair.append(time.process_time())

        started = time.process_time()
        fsdist.match(store, scores, all=True, force=True, client=client, progress=note)
        matched = time.process_time()
        fsdist.audit(store, client=client)
        templates, scoring, rest = np.diff([started, *first_pair, matched, time.process_time()])
    yield _found(f"Planted in {size:,} prints", read_table(store), "simulated", False)
    measured = f"{templates + scoring + rest:.0f} s: templates {templates:.0f}, pairs {scoring:.0f}"
    measured += f" ({1e6 * scoring / pairs:.1f} µs each), copies and findings {rest:.0f}"
    yield Figure(f"Audit of {size:,} prints, on one core", measured, "", "simulated")

    again = command("audit", store)
    kept = sum(file.stat().st_size for file in (store / "pairs").rglob("*") if file.is_file())
    measured = f"{again.seconds:.1f} s and {again.peak_megabytes:.0f} MB of memory"
    yield Figure("The same again, with nothing new", measured, "", "simulated")
    if size == max(_SIZES):
        times = _PROJECTED / scans
        hours = (times * (templates + rest) + times**2 * scoring) / 3600
        measured = f"{hours:.0f} core-hours, and {times**2 * kept / 1e9:.1f} GB of scores"
        yield Figure(f"Audit of {_PROJECTED:,} prints", measured, "", "projected")


def _two_workers(store: Path) -> Figure:
    one, two = (command("audit", store, "--force", "--workers", n).seconds for n in (1, 2))
    measured = f"{one / two:.2f}x as fast ({two:.0f} s against {one:.0f})"
    return Figure("The whole command, on two workers and on one", measured, "1.8x", "simulated")


def _ingested(prints: Sequence[Print], folder: Path) -> Path:
    metadata = write_database(folder / "files", prints)
    fsdist.ingest_prints(folder / "files", folder / "store", metadata=metadata)
    return folder / "store"


def _audited(prints: Sequence[Print]) -> pd.DataFrame:
    with scratch() as folder:
        fsdist.audit(store := _ingested(prints, folder))
        return read_table(store)


def _found(what: str, table: pd.DataFrame, data: str, has_target: bool) -> Figure:
    counts = pd.crosstab(table["planted"], table["finding"]).reindex(columns=FINDINGS, fill_value=0)
    found = [
        f"{kind} {counts.loc[kind, kind]} of {counts.loc[kind].sum()}"
        for kind in ("mislabelled", "copy", "two_names")
    ]
    sound = counts.loc["none"]
    false = sound[["copy", "mislabelled", "two_names"]].sum()
    measured = f"{', '.join(found)}; of {sound.sum():,} sound scans, {false} accused and "
    target = "90%, all, all; 1% false alarms" if has_target else ""
    return Figure(what, f"{measured}{sound['unmatched']} unmatched", target, data)
