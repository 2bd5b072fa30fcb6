"""Each command on stores of three sizes, in a folder and on MinIO, beside its floor.

The floor is a process that imports dask.distributed, xarray and zarr, and then reads the scans
if the command must. An ingest's floor also writes them. No tuning saw these shapes and types.
"""

import os
import shutil
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import numpy as np
from PIL import Image
from s3fs import S3FileSystem

import fsdist
from benchmarks.bucket import BUCKET, on_minio
from benchmarks.commands import command, python
from benchmarks.measuring import Figure
from fsdist.simulate.prints.files import subject_prints
from testbed.servers import aws_variables

VOLUMES, PRINTS = (1, 30, 300), (1, 300, 3000)
SHAPE, PPI = (168, 150, 300), 569

_FLOOR = """
import sys, dask.distributed, xarray, zarr, fsspec
for pattern in sys.argv[1:2]:
    source, path = fsspec.url_to_fs(pattern)
    for number, file in enumerate(source.glob(path)):
        content = source.cat_file(file)
        for prefix in sys.argv[2:]:
            fsspec.url_to_fs(prefix)[0].pipe_file(f"{prefix}-{number}", content)
"""

Timing = tuple[str, float, float]  # the command, its seconds, and those of its floor


def figures() -> Iterator[Figure]:
    return on_minio(_measure)


def _measure(folder: Path, port: int, _: S3FileSystem) -> Iterator[Figure]:
    aws = aws_variables(port)
    for kind, counts, write, timings in (
        ("volumes", VOLUMES, _write_volumes, _on_volumes),
        ("prints", PRINTS, _write_prints, _on_prints),
    ):
        sources = {count: write(folder / f"{count}-{kind}", count) for count in counts}
        for place, root in (("folder", folder / "stores"), ("MinIO", BUCKET)):
            cells: dict[str, dict[int, str]] = {}
            for count in reversed(counts):  # one print needs the model of a larger store
                (folder / "stores").mkdir()
                bench = Bench(sources[count], f"{root}/{count}-{kind}", folder, aws)
                for name, seconds, floor in timings(bench, count):
                    cells.setdefault(name, {})[count] = f"{seconds:.1f} s ({seconds / floor:.1f}x)"
                shutil.rmtree(folder / "stores")
            for name, row in cells.items():
                measured = " / ".join(row.get(count, "-") for count in counts)
                data = f"{' / '.join(map(str, counts))} simulated {kind}"
                yield Figure(f"`{name}`, {place}", measured, "", data)


class Bench:
    """Times commands on one store."""

    def __init__(self, source: Path, store: str, outputs: Path, aws: dict[str, str]) -> None:
        self.source, self.store, self.outputs, self._aws = source, store, outputs, aws

    def floor(self, *read_and_written: str) -> float:
        os.sync()
        return python("-c", _FLOOR, *read_and_written, **self._aws).seconds

    def time(self, floor: float, name: str, *arguments: object) -> Timing:
        return name, command(name, self.store, *arguments, **self._aws).seconds, floor

    def ingest(self, kind: str, files: str, *options: object) -> Timing:
        floor = self.floor(f"{self.source}/{files}", f"{self.store}-copy")
        os.sync()
        cost = command("ingest", kind, self.source, self.store, *options, **self._aws)
        return "ingest", cost.seconds, floor

    def questions(self, scan: str) -> Iterator[Timing]:
        imports = self.floor()
        yield self.time(imports, "status")
        yield self.time(imports, "query", "SELECT status, count(*) FROM scans GROUP BY ALL")
        yield self.time(imports, "export", self.outputs / "stores/table.csv")
        yield self.time(imports, "show", scan, self.outputs / "stores/scan.png")
        yield self.time(imports, "report", self.outputs / "stores/report.html")
        yield self.time(imports, "remove", scan)


def _on_volumes(bench: Bench, _count: int) -> Iterator[Timing]:
    yield bench.ingest("oct", "*.npy", "--scanner", "oct-finger")
    reading = bench.floor(f"{bench.store}/volumes/*/c.0.0.0")
    yield bench.time(reading, "screen")
    yield bench.time(reading, "extract", f"{bench.store}-prints")
    yield bench.time(reading, "verify")
    yield from bench.questions("scan-0")


def _on_prints(bench: Bench, count: int) -> Iterator[Timing]:
    yield bench.ingest("prints", "*/*/*.bmp", "--ppi", PPI)
    reading, model = bench.floor(f"{bench.store}/packs/ingest/*/c.0"), bench.outputs / "model"
    yield bench.time(reading, "features")
    if count > 1:
        yield bench.time(reading, "train", model)
    yield bench.time(reading, "detect", model, "--force")
    yield bench.time(reading, "verify")
    yield bench.time(bench.floor(), "evaluate")
    yield from bench.questions("test/live/scan-0")


def _write_volumes(folder: Path, count: int) -> Path:
    folder.mkdir()
    for number in range(count):
        if number < 10:
            volume, _ = fsdist.simulate_volume(9300 + number, shape=SHAPE)
            np.save(folder / f"scan-{number}.npy", volume * np.uint16(16))
        else:
            os.link(folder / f"scan-{number % 10}.npy", folder / f"scan-{number}.npy")
    return folder


def _write_prints(folder: Path, count: int) -> Path:
    """Noise makes the prints distinct, since training leaves out copies."""
    rng = np.random.default_rng(0)
    prints = [
        one for number in (2, 1, 4, 3) for one in subject_prints(number, 0, 1, [PPI], ["normal"])
    ]
    for number, (truth, image) in zip(range(count), cycle(prints)):
        file = folder / truth.split / truth.label / f"scan-{number}.bmp"
        file.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image ^ rng.integers(2, size=image.shape, dtype=np.uint8)).save(file)
    return folder
