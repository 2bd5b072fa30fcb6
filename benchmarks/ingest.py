"""The `ingest` command, beside decoding the same files and writing their bytes."""

import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image

import fsdist
from benchmarks.commands import command, ratio, scratch
from benchmarks.measuring import Figure, least_seconds


def _save_bscans(suffix: str) -> Callable[[Path, np.ndarray], None]:
    def save(folder: Path, volume: np.ndarray) -> None:
        for y, bscan in enumerate(volume):
            Image.fromarray(bscan.T).save(folder / f"{y}.{suffix}")

    return save


def _image(file: Path) -> np.ndarray:
    return np.asarray(Image.open(file))


# What is written, how many scans are timed, how to save one, and how to decode a file.
FORMS = [
    (".npy files", 200, lambda folder, volume: np.save(folder / "a.npy", volume), np.load),
    (
        "16-bit TIFF stacks",
        80,
        lambda folder, volume: tifffile.imwrite(
            folder / "a.tif", volume.swapaxes(1, 2) * np.uint16(257)
        ),
        tifffile.imread,
    ),
    ("Folders of BMP", 100, _save_bscans("bmp"), _image),
    ("Folders of PNG", 30, _save_bscans("png"), _image),
]


def figures() -> Iterator[Figure]:
    volume, _ = fsdist.simulate_volume(9200)
    for what, count, save, decode in FORMS:
        with scratch() as folder:
            (folder / "one").mkdir()
            save(folder / "one", volume)
            yield _figure(what, folder, count, decode, "oct")
    with scratch() as folder:
        fsdist.write_prints(folder / "one", 2, resolutions=[500])
        (folder / "one/truth.csv").unlink()
        yield _figure("Prints as PNG", folder, 20, _image, "prints", "--ppi", "500")


def _figure(
    what: str, folder: Path, count: int, decode: Callable, kind: str, *options: str
) -> Figure:
    """Time each further copy of the folder `one`, with one worker."""
    for number in range(count):
        shutil.copytree(folder / "one", folder / f"many/scan-{number}", copy_function=os.link)

    def ingest(source: str) -> None:
        command("ingest", kind, folder / source, folder / f"out/{source}", "--workers", 1, *options)

    def plain() -> None:
        (folder / "out").mkdir()
        for scan in (folder / "many").iterdir():
            with (folder / "out" / scan.name).open("wb") as target:
                for file in scan.rglob("*.*"):
                    target.write(decode(file))

    def on_a_clear_disk(call: Callable[[], None]) -> float:
        times = []
        for _ in range(3):
            shutil.rmtree(folder / "out", ignore_errors=True)
            os.sync()
            times += least_seconds(call, runs=1)
        return min(times)

    one, many, floor = map(on_a_clear_disk, (lambda: ingest("one"), lambda: ingest("many"), plain))
    measured = ratio((many - one) / (count - 1), floor / count)
    return Figure(f"{what}, against decoding and writing", measured, "at most 1.5x", "simulated")
