"""What a command costs before any scan is measured: compiling, and a local cluster."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import fsdist
from benchmarks.measuring import Figure


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        fsdist.write_volumes(folder / "scans", 24)
        fsdist.ingest_oct(folder / "scans", folder / "store")
        screen = ["screen", folder / "store", "--force", "--workers", 2]
        first, second = _seconds(folder, *screen), _least(folder, *screen)
        for index, clock in enumerate(("Wall clock", "Processor time")):
            yield Figure(
                f"{clock} of the first `screen` after an install, against a later one",
                f"{first[index] / second[index]:.1f}x ({first[index]:.1f} / {second[index]:.1f} s)",
                "" if index else "4x",
                "24 simulated volumes, two workers",
            )
        one = ["screen", folder / "store", "--force", "--limit", 1]
        here, on_cluster = _least(folder, *one), _least(folder, *one, "--workers", 1)
        yield Figure(
            "Starting and stopping a local cluster",
            f"{on_cluster[0] - here[0]:.2f} s ({on_cluster[0]:.2f} against {here[0]:.2f} s)",
            data="one simulated volume",
        )


def _least(folder: Path, *arguments: object) -> tuple[float, float]:
    return min(_seconds(folder, *arguments) for _ in range(3))


def _seconds(folder: Path, *arguments: object) -> tuple[float, float]:
    """Return the wall clock and processor time of a command whose kernels lie in `folder`."""
    command = [sys.executable, "-m", "fsdist", *map(str, arguments)]
    variables = os.environ | {"NUMBA_CACHE_DIR": str(folder)}
    started, used = time.perf_counter(), _processor_seconds()
    subprocess.run(command, env=variables, check=True, capture_output=True)
    return time.perf_counter() - started, _processor_seconds() - used


def _processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
