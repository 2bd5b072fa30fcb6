"""The `screen` command on a folder, beside reading the same volumes."""

import os
from collections.abc import Iterator

import numpy as np

from benchmarks.commands import (
    command,
    each_further,
    python,
    ratio,
    scratch,
    volume_files,
    zarr_read_seconds,
)
from benchmarks.measuring import Figure, least_seconds

FEW, MANY = 24, 324


def figures() -> Iterator[Figure]:
    with scratch() as folder:
        source, store = volume_files(folder / "source", MANY), folder / "store"
        command("ingest", "oct", source, store)
        os.sync()
        one_file = source / "000/000000.npy"
        read = zarr_read_seconds(np.load(one_file), folder, rows=200)
        screens = [["screen", store, "--workers", workers] for workers in (1, 2)]
        one, two = each_further(FEW, MANY, *screens, runs=5)
        what = "Each further 200x200x512 volume, one worker, against reading it with zarr"
        yield Figure(what, ratio(one, read), "at most 1.5x", "simulated")
        yield Figure("Two workers against one", f"{one / two:.2f}x as fast", "1.6x", "simulated")
        (verify,) = each_further(FEW, MANY, ["verify", store, "--workers", 1], runs=2)
        yield Figure(
            "`verify`, each further volume, against zarr",
            ratio(verify, read),
            "at most 2x",
            "simulated",
        )

        command("ingest", "oct", one_file, folder / "single")
        single, imports, help_text = least_seconds(
            lambda: command("screen", folder / "single", "--force"),
            lambda: python("-c", "import dask.distributed, xarray, zarr"),
            lambda: command("--help"),
            runs=5,
        )
        what = "`screen` on one scan, against importing dask.distributed, xarray and zarr"
        yield Figure(what, ratio(single, imports), "at most 2x", "simulated")
        yield Figure("`--help`, against that import", ratio(help_text, imports), "nothing heavy")
