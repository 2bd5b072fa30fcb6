"""One volume of 1400x1800x500, from a folder of B-scans to its verdict and its prints."""

import os
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import zarr
from PIL import Image

import fsdist
from benchmarks.commands import command, python, ratio, scratch, writing_seconds, zarr_read_seconds
from benchmarks.measuring import Figure, least_seconds
from fsdist.profile.scanner import BUILT_IN
from fsdist.runtime.cluster.config import Local
from fsdist.runtime.cluster.local import local_client
from fsdist.simulate.oct.rendering import render
from fsdist.simulate.oct.scene import build_scene

SHAPE = (1400, 1800, 500)


def figures() -> Iterator[Figure]:
    with scratch() as folder:
        source, store = _bscans(folder / "source/finger"), folder / "store"
        peaks = {
            "ingest": command("ingest", "oct", source, store, "--scanner", "zjut-eifd"),
            "screen": command("screen", store),
            "extract": command("extract", store, folder / "prints"),
            "report": command("report", store, folder / "report.html"),
        }
        for step, cost in peaks.items():
            what = f"The largest process of `{step}`"
            yield Figure(what, f"{cost.peak_megabytes:.0f} MB", "at most 300 MB", "simulated")
        yield _in_place(source, folder / "pointed")
        yield _en_face_memory(folder)
        (array,) = store.glob("volumes/*")
        read = zarr_read_seconds(zarr.open_array(array), folder, rows=24)
        for workers in (1, 2):
            with local_client(Local(workers=workers), None) as client:
                options = {"client": client, "force": True}
                screen, extract = least_seconds(
                    lambda options=options: fsdist.screen(store, **options),
                    lambda options=options: fsdist.extract(store, folder / "prints", **options),
                    runs=4,
                )
                what = f"Screening with {workers} running worker(s), against reading with zarr"
                yield Figure(what, ratio(screen, read), "at most 2.5x", "simulated")
                what = f"Extraction with {workers} running worker(s), against screening"
                yield Figure(what, ratio(extract, screen), "at most 2x", "simulated")
                if workers == 1:
                    out = folder / "out"
                    ingest, plain = writing_seconds(
                        out,
                        partial(fsdist.ingest_oct, source, out, scanner="zjut-eifd", client=client),
                        partial(_decode_and_write, source, out),
                    )
                    what = "Ingest with a running worker, against decoding and writing"
                    yield Figure(what, ratio(ingest, plain), "at most 1.5x", "simulated")


def _in_place(source: Path, store: Path) -> Figure:
    def ours() -> None:
        shutil.rmtree(store, ignore_errors=True)
        command("ingest", "oct", source, store, "--scanner", "zjut-eifd", "--in-place")
        command("screen", store)

    decoding = (
        "import pathlib, sys, numpy, PIL.Image\n"
        "for file in pathlib.Path(sys.argv[1]).iterdir(): numpy.asarray(PIL.Image.open(file))"
    )
    seconds, plain = least_seconds(ours, lambda: python("-c", decoding, source), runs=3)
    what = "From BMP files to the verdict, in place, against a script that decodes them"
    return Figure(what, ratio(seconds, plain), "at most 1.3x", "simulated")


def _en_face_memory(folder: Path) -> Figure:
    """The file is sparse, since the values make no difference to memory."""
    np.lib.format.open_memmap(folder / "turned.npy", "w+", np.uint8, SHAPE[::-1])
    (folder / "turned.toml").write_text(
        'voxel_um = { y = 10, x = 10, z = 9 }\ncover_glass = true\naxes = "zxy"'
    )
    arguments = folder / "turned.npy", folder / "turned", "--scanner", folder / "turned.toml"
    peak = command("ingest", "oct", *arguments).peak_megabytes
    what = "The largest process of `ingest`, from a file along (z, x, y)"
    return Figure(what, f"{peak:.0f} MB", "at most 300 MB", "simulated")


def _bscans(folder: Path) -> Path:
    folder.mkdir(parents=True)
    scene = build_scene(9100, "none", BUILT_IN["zjut-eifd"], SHAPE)
    for start in range(0, SHAPE[0], 50):
        for y, bscan in enumerate(render(scene, start, start + 50), start):
            Image.fromarray(bscan.T).save(folder / f"{y + 1}.bmp")
    os.sync()
    return folder


def _decode_and_write(source: Path, target: Path) -> None:
    target.mkdir()
    with (target / "voxels").open("wb") as file:
        for bscan in source.iterdir():
            file.write(np.asarray(Image.open(bscan)))
