"""From files to verdicts, start-up included, beside a plain script and a plain copy."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import fsdist
from benchmarks.commands import command, python, ratio, scratch, writing_seconds
from benchmarks.measuring import Figure, least_seconds

COUNT = int(os.environ.get("FSDIST_BENCHMARK_VOLUMES", 400))
DISTINCT = 12

_PLAIN = """
import pathlib, sys, numpy
from testbed import plain_oct
for file in sorted(pathlib.Path(sys.argv[1]).glob("*.npy")):
    plain_oct.assess(numpy.load(file))
"""


def figures() -> Iterator[Figure]:
    with scratch() as folder:
        source, store = _files(folder / "source"), folder / "store"
        size = sum(file.stat().st_size for file in source.iterdir())

        def in_place() -> None:
            shutil.rmtree(store, ignore_errors=True)
            command("ingest", "oct", source, store, "--in-place")
            command("screen", store)

        (ours,) = least_seconds(in_place, runs=4)
        plain = python("-c", _PLAIN, source).seconds
        what = f"{COUNT} volumes from files to verdicts, in place, against a plain script"
        measured = f"{plain / ours:.1f}x as fast ({ours:.2f} against {plain:.1f} s)"
        yield Figure(what, measured, "8x", "simulated")
        kept = sum(file.stat().st_size for file in store.rglob("*") if file.is_file())
        yield Figure("That store, against its source", f"{kept / size:.2%}", "3%", "simulated")

        def copied(*options: object) -> None:
            command("ingest", "oct", source, store, *options)
            command("screen", store)

        start, whole, copy = writing_seconds(
            store,
            lambda: copied("--limit", 1, "--workers", 2),
            copied,
            lambda: _copy(source, store),
        )
        what = "The same with a full copy, start-up aside, against a plain, synced copy"
        yield Figure(what, ratio(whole - start, copy), "at most 1.3x", "simulated")
        yield Figure("That, against the script", f"{plain / whole:.1f}x as fast", "", "simulated")


def _files(folder: Path) -> Path:
    """Write files that are each on their own in the page cache, as a real database's are."""
    folder.mkdir()
    volumes = [fsdist.simulate_volume(9000 + seed)[0] for seed in range(DISTINCT)]
    for number in range(COUNT):
        np.save(folder / f"{number:04}.npy", volumes[number % DISTINCT])
    os.sync()
    return folder


def _copy(source: Path, target: Path) -> None:
    shutil.copytree(source, target)
    os.sync()
