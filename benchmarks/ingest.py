"""Ingest by one running worker, beside decoding the same files and writing their bytes."""

import os
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

import fsdist
from benchmarks.commands import ratio, scratch
from benchmarks.measuring import Figure, least_seconds
from fsdist.jobs.cluster.config import Local
from fsdist.jobs.cluster.local import local_client


def _save_bscans(suffix: str) -> Callable[[Path, np.ndarray], None]:
    def save(folder: Path, volume: np.ndarray) -> None:
        for y, bscan in enumerate(volume):
            Image.fromarray(bscan.T).save(folder / f"{y}.{suffix}")

    return save


def _image(file: Path) -> np.ndarray:
    return np.asarray(Image.open(file))


# What is written, how many scans are timed, how to save one, and how to decode a file.
FORMS = [
    (".npy files", 100, lambda folder, volume: np.save(folder / "a.npy", volume), np.load),
    (
        "16-bit TIFF stacks",
        50,
        lambda folder, volume: tifffile.imwrite(
            folder / "a.tif", volume.swapaxes(1, 2) * np.uint16(257)
        ),
        tifffile.imread,
    ),
    ("Folders of BMP", 50, _save_bscans("bmp"), _image),
    ("Folders of PNG", 20, _save_bscans("png"), _image),
]


def figures() -> Iterator[Figure]:
    volume, _ = fsdist.simulate_volume(9200)
    with local_client(Local(workers=1), None) as client:
        for what, count, save, decode in FORMS:
            with scratch() as folder:
                (folder / "one").mkdir()
                save(folder / "one", volume)
                yield _figure(
                    what, folder, count, decode, partial(fsdist.ingest_oct, client=client)
                )
        with scratch() as folder:
            fsdist.write_prints(folder / "one", 2, resolutions=[500])
            (folder / "one/truth.csv").unlink()
            ingest = partial(fsdist.ingest_prints, ppi=500, client=client)
            yield _figure("Prints as PNG", folder, 10, _image, ingest)


def _figure(what: str, folder: Path, count: int, decode: Callable, ingest: Callable) -> Figure:
    """Time `count` copies of the folder `one`, from the listing to the published table."""
    source, out = folder / "many", folder / "out"
    for number in range(count):
        shutil.copytree(folder / "one", source / f"scan-{number}", copy_function=os.link)

    def plain() -> None:
        out.mkdir()
        for scan in source.iterdir():
            with (out / scan.name).open("wb") as target:
                for file in scan.rglob("*.*"):
                    target.write(decode(file))

    def on_a_clear_disk(call: Callable[[], None]) -> float:
        shutil.rmtree(out, ignore_errors=True)
        os.sync()
        return least_seconds(call, runs=1)[0]

    turns = [
        [on_a_clear_disk(call) for call in (partial(ingest, source, out), plain)] for _ in range(4)
    ]
    measured = ratio(*np.min(turns, axis=0) / count)
    return Figure(f"{what}, against decoding and writing", measured, "at most 1.5x", "simulated")
