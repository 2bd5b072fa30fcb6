"""An analyst's pass over a store, beside the same pass with zarr."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import zarr
from PIL import Image

import fsdist
from benchmarks.commands import ratio, scratch, volume_files
from benchmarks.measuring import Figure, least_seconds
from fsdist.runtime.runs import Run

VOLUMES, PRINTS = 100, 5000
PRINT_SHAPE = (480, 400)


def figures() -> Iterator[Figure]:
    with scratch() as folder, Run(workers=1) as run:
        client, volumes, prints = run.connect(), folder / "oct", folder / "prints"
        fsdist.ingest_oct(volume_files(folder / "volumes", VOLUMES), volumes, client=client)
        fsdist.ingest_prints(_print_files(folder / "images"), prints, ppi=500, client=client)
        names = fsdist.open_results(volumes)["scan"].values

        def each_volume() -> None:
            for name in names:
                fsdist.open_volume(volumes, name).max().compute(scheduler="synchronous")

        def all_prints() -> None:
            fsdist.open_prints(prints).max().compute(scheduler="synchronous")

        for what, store, lazily in (
            ("volumes", volumes, each_volume),
            ("prints", prints, all_prints),
        ):
            plain, applied, opened = least_seconds(
                _with_zarr(store),
                lambda store=store: fsdist.apply(store, np.max, "peak", force=True, client=client),
                lazily,
                runs=3,
            )
            for how, seconds in (
                ("`apply` on one running worker", applied),
                ("A lazy pass", opened),
            ):
                figure = f"{how}, {what}, against zarr"
                yield Figure(figure, ratio(seconds, plain), "at most 1.5x", "simulated")


def _with_zarr(store: Path) -> Callable[[], object]:
    arrays = [*store.glob("volumes/*"), *store.glob("prints/*")]
    return lambda: [zarr.open_array(array, mode="r")[...].max() for array in arrays]


def _print_files(folder: Path) -> Path:
    folder.mkdir()
    for number in range(PRINTS):
        noise = np.random.default_rng(number).integers(0, 255, PRINT_SHAPE, np.uint8)
        Image.fromarray(noise).save(folder / f"{number:05}.bmp")
    return folder
