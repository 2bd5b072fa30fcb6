"""Ingest by one running worker, beside decoding the same files and writing their bytes."""

import os
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
import tifffile
from PIL import Image
from scipy.io import loadmat, savemat

import fsdist
from benchmarks.commands import ratio, scratch, writing_seconds
from benchmarks.measuring import Figure
from fsdist.profile.scanner import BUILT_IN
from fsdist.runtime.cluster.config import Local
from fsdist.runtime.cluster.local import local_client


class Form(NamedTuple):
    what: str
    count: int
    save: Callable[[Path, np.ndarray], object]
    decode: Callable[[Path], np.ndarray]
    axes: str | None = None


def _bscans(suffix: str, folder: Path, volume: np.ndarray) -> None:
    for y, bscan in enumerate(volume):
        Image.fromarray(bscan.T).save(folder / f"{y}.{suffix}")


def _stack(scale: np.generic, folder: Path, volume: np.ndarray) -> None:
    tifffile.imwrite(folder / "a.tif", volume.swapaxes(1, 2) * scale)


def _hdf5(folder: Path, volume: np.ndarray) -> None:
    with h5py.File(folder / "a.h5", "w") as file:
        file.create_dataset("v", data=volume, compression="gzip", compression_opts=1)


def _image(file: Path) -> np.ndarray:
    return np.asarray(Image.open(file))


FORMS = [
    Form(".npy files", 100, lambda folder, volume: np.save(folder / "a.npy", volume), np.load),
    Form(
        "16-bit .npy files along (z, x, y)",
        50,
        lambda folder, volume: np.save(folder / "a.npy", volume.T.astype("u2", order="C")),
        np.load,
        axes="zxy",
    ),
    Form("TIFF stacks", 100, partial(_stack, np.uint8(1)), tifffile.imread),
    Form("16-bit TIFF stacks", 50, partial(_stack, np.uint16(257)), tifffile.imread),
    Form("Folders of BMP", 50, partial(_bscans, "bmp"), _image),
    Form("Folders of PNG", 16, partial(_bscans, "png"), _image),
    Form("Folders of TIFF", 16, partial(_bscans, "tif"), _image),
    Form(
        "Compressed .mat files",
        16,
        lambda folder, volume: savemat(folder / "a.mat", {"v": volume}, do_compression=True),
        lambda file: loadmat(file)["v"].T,
    ),
    Form("HDF5 with gzip", 16, _hdf5, lambda file: h5py.File(file)["v"][:]),
]


def figures() -> Iterator[Figure]:
    volume, _ = fsdist.simulate_volume(9200)
    with local_client(Local(workers=1), None) as client:
        for what, count, save, decode, axes in FORMS:
            scanner = fsdist.Scanner(
                voxel_um=BUILT_IN["oct-finger"].voxel_um, cover_glass=False, axes=axes
            )
            ingest = partial(fsdist.ingest_oct, scanner=scanner, client=client)
            with scratch() as folder:
                (folder / "one").mkdir()
                save(folder / "one", volume)
                yield _figure(what, folder, count, decode, ingest)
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

    def ours() -> None:
        if failed := ingest(source, out).failed:
            raise RuntimeError(failed)

    measured = ratio(*(seconds / count for seconds in writing_seconds(out, ours, plain)))
    return Figure(f"{what}, against decoding and writing", measured, "at most 1.5x", "simulated")
