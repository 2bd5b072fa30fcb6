"""Ten times the scans: the time for each, and the driver's memory."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.commands import command, python, ratio, scratch
from benchmarks.measuring import Figure, least_seconds

USUAL = int(os.environ.get("FSDIST_BENCHMARK_SCANS", 20_000))
IN_A_FOLDER = 1000


def figures() -> Iterator[Figure]:
    with scratch() as folder:
        costs = {}
        for count in (USUAL, 10 * USUAL):
            source, store = _print_files(folder / f"source{count}", count), folder / str(count)
            steps = {
                "ingest": ["ingest", "prints", source, store, "--ppi", 500],
                "apply": ["apply", store, "numpy:max", "--name", "peak"],
                "status": ["status", store],
                "query": ["query", store, "SELECT status, avg(peak) FROM scans GROUP BY ALL"],
            }
            costs[count] = {step: command(*arguments) for step, arguments in steps.items()}
        for step, large in costs[10 * USUAL].items():
            usual, what = costs[USUAL][step], f"`{step}`, {10 * USUAL:,} prints against {USUAL:,}"
            peaks = f"{large.peak_megabytes:.0f} against {usual.peak_megabytes:.0f} MB"
            growth = f"{large.peak_megabytes / usual.peak_megabytes:.2f}x ({peaks})"
            yield Figure(f"{what}: the largest process", growth, "at most 1.3x", "simulated")
            each = ratio(large.seconds / 10, usual.seconds)
            yield Figure(f"{what}: the time for each", each, "at most 1.3x", "simulated")
        (imports,) = least_seconds(lambda: python("-c", "import dask.distributed, xarray, zarr"))
        for step in ("status", "query"):
            what = f"`{step}` on {10 * USUAL:,} rows, against importing dask, xarray and zarr"
            yield Figure(what, ratio(costs[10 * USUAL][step].seconds, imports), "", "simulated")


def _print_files(folder: Path, count: int) -> Path:
    """Write tiny images, so that the bookkeeping is all that takes time."""
    rng = np.random.default_rng(0)
    for number in range(count):
        file = folder / f"{number // IN_A_FOLDER:04}/{number:07}.bmp"
        if not number % IN_A_FOLDER:
            file.parent.mkdir(parents=True)
        Image.fromarray(rng.integers(0, 255, (8, 8), np.uint8)).save(file)
    return folder
