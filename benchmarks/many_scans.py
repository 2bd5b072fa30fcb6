"""100,000 small scans beside 10,000."""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.commands import command, python, ratio, scratch, volume_files
from benchmarks.measuring import Figure, least_seconds

USUAL, LARGE = 10_000, 100_000
SHAPE = (12, 12, 128)


def figures() -> Iterator[Figure]:
    with scratch() as folder:
        costs = {}
        for count in (USUAL, LARGE):
            source, store = (
                volume_files(folder / f"source{count}", count, SHAPE),
                folder / str(count),
            )
            costs["ingest", count] = command(
                "ingest", "oct", source, store, "--scanner", "oct-finger"
            )
            costs["screen", count] = command("screen", store)
        for step in ("ingest", "screen"):
            usual, large = costs[step, USUAL], costs[step, LARGE]
            what = f"`{step}`: time for each of 100,000 scans, against 10,000"
            yield Figure(
                what,
                ratio(large.seconds / LARGE, usual.seconds / USUAL),
                "at most 1.3x",
                "simulated",
            )
            peaks = f"{large.peak_megabytes:.0f} MB against {usual.peak_megabytes:.0f} MB"
            yield Figure(f"`{step}`: the largest process", peaks, "flat", "simulated")
        sql = "SELECT defect, count(*), avg(qs1) FROM scans GROUP BY defect"
        imports, status, query, idle = least_seconds(
            lambda: python("-c", "import dask.distributed, xarray, zarr"),
            lambda: command("status", store),
            lambda: command("query", store, sql),
            lambda: command("screen", store),
            runs=5,
        )
        for what, seconds in (("`status`", status), ("`query`", query)):
            what += " on 100,000 rows, against importing dask.distributed, xarray and zarr"
            yield Figure(what, ratio(seconds, imports), "at most 1x", "simulated")
        yield Figure(
            "`screen` with nothing to do, against that import",
            ratio(idle, imports),
            "",
            "simulated",
        )
        first = f"{_seconds_to_first_result(store):.1f} s"
        yield Figure(
            "The first of 100,000 results is recorded after", first, "seconds", "simulated"
        )


def _seconds_to_first_result(store: Path) -> float:
    before = set(store.glob("records/screen/*"))
    start = time.perf_counter()
    arguments = [sys.executable, "-m", "fsdist", "screen", str(store), "--force"]
    with subprocess.Popen(arguments, stderr=subprocess.DEVNULL) as run:
        while set(store.glob("records/screen/*")) == before and run.poll() is None:
            time.sleep(0.02)
        run.kill()
        return time.perf_counter() - start
