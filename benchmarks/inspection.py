"""How often `inspect` drafts a profile that gives the right layers, and how long it takes."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

import fsdist
from benchmarks.commands import scratch
from benchmarks.measuring import Figure, least_seconds, real_data
from fsdist.profile.scanner import BUILT_IN, Scanner
from testbed.misread import WAYS, layers_of, right_share, save_misread, true_layers
from testbed.real_volumes import real_bscans, real_volume

Scan = tuple[np.ndarray, Scanner, Sequence[np.ndarray]]  # with the layers to be found


def simulated(seeds: range) -> Iterator[Scan]:
    for seed in seeds:
        rng = np.random.default_rng(seed)
        across, down = rng.uniform((10, 3.5), (28, 10)).tolist()
        scanner = Scanner(voxel_um={"y": across, "x": across, "z": down}, cover_glass=seed % 2)
        y, x, z = (
            rng.uniform((900, 2500, 2200), (2000, 4000, 4000)) / (across, across, down)
        ).astype(int)
        volume, truth = fsdist.simulate_volume(
            seed, scanner=scanner, shape=(int(y), int(x), int(z)), random_scanner=seed % 4 > 0
        )
        yield volume, scanner, true_layers(truth)


def real(data: Path) -> Iterator[Scan]:
    """Most have no labels, so the layers to be found are those under their scanner's profile."""
    return ((volume, scanner, layers_of(volume, scanner)) for volume, scanner in _real(data))


def _real(data: Path) -> Iterator[tuple[np.ndarray, Scanner]]:
    yield real_bscans(data), BUILT_IN["zjut-eifd"]
    for seed in range(3):
        yield real_volume(data, seed, rows=120), BUILT_IN["zjut-eifd"]
    for file in sorted((data / "oct/single-bscans").iterdir()):
        yield np.stack([np.asarray(Image.open(file)).T] * 3), BUILT_IN["zjut-eifd"]
    for file in sorted((data / "oct/in-air").glob("*.png")):
        across = 4 if "thumb" in file.name else 2
        scanner = Scanner(voxel_um={"y": across, "x": across, "z": 5.75}, cover_glass=False)
        yield np.stack([np.asarray(Image.open(file)).T] * 3), scanner


class Outcome(NamedTuple):
    is_upright: bool  # the depth axis, its direction and the polarity are right
    share: float  # of the layers that are right
    share_with_true_profile: float
    is_unsure: bool


def outcomes(scans: Iterable[Scan], ways_each: int) -> Iterator[Outcome]:
    with scratch() as folder:
        path = folder / "scan.npy"
        for number, (volume, scanner, layers) in enumerate(scans):
            for way in range(ways_each):
                axes, flip, invert = WAYS[7 * (number * ways_each + way) % len(WAYS)]
                save_misread(path, volume, axes, flip, invert)
                found = fsdist.inspect(path)
                drafted = found.scanner
                told = (drafted.axes or "yxz").index("z"), bool(drafted.flip), drafted.invert
                true = scanner.model_copy(
                    update={"axes": axes, "flip": ("z",) * flip, "invert": invert}
                )
                shares = (
                    right_share(path, profile, axes, layers, scanner.voxel_um.z)
                    for profile in (drafted, true)
                )
                yield Outcome(told == (axes.index("z"), flip, invert), *shares, bool(found.doubts))


def _figures(results: Iterable[Outcome], data: str) -> Iterator[Figure]:
    upright, shares, ceilings, unsure = map(np.array, zip(*results, strict=True))
    what = "Depth axis, direction and polarity, from any layout"
    yield Figure(what, f"{upright.mean():.1%} of {len(upright)}", "95%", data)
    for least in (0.5, 0.85):
        right = shares >= least
        yield Figure(
            f"{least:.0%} of each layer within 30 or 60 µm, with no voxel size given",
            f"{right.mean():.1%}, and {np.mean(ceilings >= least):.1%} with the true profile; "
            f"unsure of {np.sum(~right & unsure)} of {np.sum(~right)} wrong, "
            f"and of {np.sum(right & unsure)} right",
            "95%",
            data,
        )


def _seconds() -> Figure:
    volume, _ = fsdist.simulate_volume(9200)
    with scratch() as folder:
        (folder / "0").mkdir()
        for y, bscan in enumerate(volume):
            Image.fromarray(bscan.T).save(folder / f"0/{y}.bmp")
        for number in range(1, 500):
            shutil.copytree(folder / "0", folder / str(number), copy_function=os.link)
        command = [sys.executable, "-m", "fsdist", "inspect", str(folder)]
        (seconds,) = least_seconds(
            lambda: subprocess.run(command, check=True, capture_output=True), runs=2
        )
    what = "The command on 500 volumes in 100,000 files"
    return Figure(what, f"{seconds:.1f} s", "a few seconds", "simulated")


def figures() -> Iterator[Figure]:
    yield from _figures(outcomes(simulated(range(8000, 8120)), 1), "simulated")
    if data := real_data():
        yield from _figures(outcomes(real(data), 4), "real")
    yield _seconds()
