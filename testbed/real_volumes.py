"""Volumes with real texture: ten real B-scans back and forth along y, with defects added."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from natsort import natsorted
from numpy.typing import NDArray
from PIL import Image

from fsdist.profile.scanner import BUILT_IN, Scanner, VoxelSize
from fsdist.simulate.oct import motion
from fsdist.simulate.oct.traits import draw_traits

Volume = NDArray[np.uint8]

SCANNER = BUILT_IN["zjut-eifd"]
# `shaken` is a sideways slip; `shaken_along_z` is equation 10, and its true name is `shaken` too.
DEFECTS = ("none", "tremor", "no_finger", "lifted", "shaken", "shaken_along_z", "pressed")
_GLASS_HALF_WIDTH = 4
IN_AIR = {"index-domed": 2, "index-flat": 2, "thumb-1": 4, "thumb-2": 4}  # µm between A-scans


@cache
def read_bscans(folder: Path) -> Volume:
    """Read a folder of B-scans, or of their labels, with axes (y, x, z)."""
    paths = natsorted(folder.iterdir())
    return np.stack([np.asarray(Image.open(path).convert("L")).T for path in paths])


def real_bscans(data: Path) -> Volume:
    return read_bscans(data / "oct/scans/DA-1F-L1-2")


def against_labels(outer: np.ndarray, inner: np.ndarray, data: Path) -> tuple[float, float]:
    """Return the share of columns in the outer band, give or take 1, and the inner mean error."""
    centres = np.s_[1 : 3 * len(outer) : 3, 1::3]
    band = read_bscans(data / "oct/labels/outer")[centres] > 0
    top, bottom = band.argmax(axis=2), band.shape[2] - 1 - band[..., ::-1].argmax(axis=2)
    line = read_bscans(data / "oct/labels/inner")[centres].argmax(axis=2)
    return np.mean((outer >= top - 1) & (outer <= bottom + 1)), np.abs(inner - line).mean()


def in_air_volume(
    data: Path, name: str, spacing_um: int = 12, rows: int = 18
) -> tuple[Volume, Scanner, np.ndarray, np.ndarray]:
    """Share out the A-scans of a B-scan taken without a glass among the B-scans of a volume.

    Return that with its profile, and each column's outer and inner label.
    """
    bscan = np.asarray(Image.open(data / f"oct/in-air/{name}.png")).T
    shares = spacing_um // IN_AIR[name]
    count = len(bscan) // shares
    volume = np.stack([bscan[row % shares :: shares][:count] for row in range(rows)])
    labels = pd.read_csv(data / "oct/in-air/layers.csv").query("image == @name")
    x = (3 * np.arange(count // 3) + 1.5) * shares
    scanner = Scanner(voxel_um=VoxelSize(y=20, x=spacing_um, z=5.75), cover_glass=False)
    return (
        volume,
        scanner,
        np.interp(x, labels.x, labels.outer),
        np.interp(x, labels.x, labels.inner),
    )


def back_and_forth(count: int, rows: int) -> NDArray[np.intp]:
    return np.pad(np.arange(count), (0, max(0, rows - count)), mode="reflect")[:rows]


def real_volume(
    data: Path, seed: int, defect: str = "none", rows: int = 400, columns: int = 400
) -> Volume:
    """Return a crop at a random place, depth and gain, for the scanner `zjut-eifd`."""
    rng = np.random.default_rng(seed)
    traits = draw_traits(rng)
    bscans = real_bscans(data)
    if rng.random() < 0.5:
        bscans = bscans[:, ::-1]
    left = rng.integers(0, bscans.shape[1] - columns + 1)
    raised = int(rng.integers(0, 100))
    bscans = np.clip(bscans * rng.uniform(0.7, 1.8), 0, 255).astype(np.uint8)
    source = back_and_forth(len(bscans), rows)
    line = _glass_depth(bscans)

    y_um = np.arange(rows) * SCANNER.voxel_um.y
    along_z, along_x = np.zeros(rows), np.zeros(rows)
    if defect == "tremor":
        size_um = 3 * SCANNER.voxel_um.z
        along_z = motion.tremor_um(rng, y_um, traits) * size_um / traits.tremor_um
    if defect == "shaken_along_z":
        along_z = motion.shaking_um(rng, y_um, traits)
    if defect == "shaken":
        along_x = motion.slip_um(rng, rows, traits)[1]
    if defect == "pressed":
        raised = int(line[left : left + columns].min() + rng.integers(6, 16))
    gone_from = {"no_finger": 0, "lifted": int(traits.lift_at * rows)}.get(defect, rows)
    glass = _glass_alone(bscans, line) if gone_from < rows else bscans

    volume = np.empty((rows, columns, bscans.shape[2]), np.uint8)
    last = bscans.shape[1] - 1
    for y in range(rows):
        bscan = (glass if y >= gone_from else bscans)[source[y]]
        x = np.arange(left, left + columns)
        slipped = last - np.abs(last - np.abs(x + round(along_x[y] / SCANNER.voxel_um.x)))
        crop = bscan[slipped]
        if along_x[y]:
            # The finger slips, and the glass stays where it is.
            crop = _deepened(crop, np.rint(line[x] - line[slipped]).astype(int)[:, None])
        volume[y] = _deepened(crop, round(along_z[y] / SCANNER.voxel_um.z) - raised)
    return volume


def real_volumes(data: Path, count: int, seed: int = 0) -> Iterator[tuple[Volume, str]]:
    """Yield volumes and their true defects. Every second one has none."""
    for index in range(count):
        defect = DEFECTS[1 + index // 2 % (len(DEFECTS) - 1)] if index % 2 else "none"
        yield real_volume(data, seed + index, defect), defect.removesuffix("_along_z")


def _glass_depth(bscans: Volume) -> NDArray[np.float64]:
    """The glass is the first bright line: fit a parabola to it."""
    mean = bscans[:, :, 20:].mean(axis=0)
    first = 20 + (mean > 5 * np.median(mean)).argmax(axis=1)
    x = np.arange(len(first))
    near = np.abs(first - np.median(first)) < 40
    return np.polyval(np.polyfit(x[near], first[near], 2), x) + 2


def _glass_alone(bscans: Volume, line: NDArray[np.float64]) -> Volume:
    """Repeat the real A-scans at the end where the finger is off the glass, without the finger."""
    z = np.arange(bscans.shape[2])
    under = bscans.mean(axis=0) * ((z > line[:, None] + 8) & (z < line[:, None] + 30))
    ends = np.arange(60), np.arange(len(line) - 60, len(line))
    bare = min(ends, key=lambda end: under[end].sum())[back_and_forth(60, len(line))]
    shift = np.rint(line - line[bare]).astype(int)[:, None]
    glass = np.stack([_deepened(bscan[bare], shift) for bscan in bscans])
    return np.where(z <= line[:, None] + _GLASS_HALF_WIDTH, glass, bscans[:, :, -1:])


def _deepened(bscan: Volume, by: int | NDArray[np.intp]) -> Volume:
    """Move the content down, leaving the scanner's own line at z = 0 in place."""
    depth = bscan.shape[1]
    source = np.arange(depth) - by
    source = np.where((source < 4) | (source >= depth), depth - 1 - source % 50, source)
    moved = bscan[:, source] if source.ndim == 1 else np.take_along_axis(bscan, source, axis=1)
    moved[:, :4] = np.maximum(moved[:, :4], bscan[:, :4])
    return moved
