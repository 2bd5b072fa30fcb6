"""Running commands as users do, and making the stores that they are timed on."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import zarr
from zarr.codecs import Crc32cCodec

import fsdist
from benchmarks.measuring import least_seconds

DISTINCT_VOLUMES = 12


class Cost(NamedTuple):
    seconds: float
    peak_megabytes: float
    """The resident memory of the largest process, workers included."""


# A small go-between, since a child's peak memory starts at that of the process that forked it.
_REPORT_PEAK = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def python(*arguments: object, **variables: str) -> Cost:
    command = [sys.executable, "-c", _REPORT_PEAK, sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    seconds, kilobytes = done.stdout.split()
    return Cost(float(seconds), int(kilobytes) * 1024 / 1e6)


def command(*arguments: object, **variables: str) -> Cost:
    return python("-m", "fsdist", *arguments, **variables)


def each_further(few: int, many: int, *commands: list, runs: int, **variables: str) -> list[float]:
    """Return the seconds that each further scan adds to each command, start-up aside."""
    calls = [
        partial(command, *arguments, "--force", "--limit", count, **variables)
        for arguments in commands
        for count in (few, many)
    ]
    return (np.diff(least_seconds(*calls, runs=runs))[::2] / (many - few)).tolist()


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="fsdist-benchmark-") as folder:
        yield Path(folder)


def volume_files(folder: Path, count: int, shape: tuple[int, int, int] = (200, 200, 512)) -> Path:
    """Write `count` simulated .npy files, which are links to a few distinct ones."""
    for number in range(count):
        file = folder / f"{number // 1000:03}/{number:06}.npy"
        file.parent.mkdir(parents=True, exist_ok=True)
        if number < DISTINCT_VOLUMES:
            np.save(file, fsdist.simulate_volume(9000 + number, shape=shape)[0])
        else:
            os.link(folder / f"000/{number % DISTINCT_VOLUMES:06}.npy", file)
    return folder


def zarr_read_seconds(volume: np.ndarray | zarr.Array, folder: Path, rows: int) -> float:
    """Time zarr on an uncompressed array with crc32c, in the page cache, slab by slab."""
    array = zarr.create_array(
        folder / "baseline.zarr",
        shape=volume.shape,
        dtype=volume.dtype,
        chunks=(rows, *volume.shape[1:]),
        compressors=Crc32cCodec(),
    )
    slabs = [slice(y, y + rows) for y in range(0, volume.shape[0], rows)]
    for slab in slabs:
        array[slab] = volume[slab]

    def read() -> None:
        for slab in slabs:
            array[slab]

    os.sync()
    (seconds,) = least_seconds(read, runs=max(3, 30 // len(slabs)))
    shutil.rmtree(folder / "baseline.zarr")
    return seconds


def writing_seconds(folder: Path, *calls: Callable[[], object]) -> list[float]:
    """Time calls that write to `folder`, in turns, each with the disk clear of earlier writing."""

    def seconds(call: Callable[[], object]) -> float:
        shutil.rmtree(folder, ignore_errors=True)
        os.sync()
        return least_seconds(call, runs=1)[0]

    return np.min([[seconds(call) for call in calls] for _ in range(3)], axis=0).tolist()


def ratio(seconds: float, baseline: float) -> str:
    scale, unit = (1e3, "ms") if max(seconds, baseline) < 1 else (1, "s")
    return (
        f"{seconds / baseline:.2f}x ({seconds * scale:.3g} against {baseline * scale:.3g} {unit})"
    )
