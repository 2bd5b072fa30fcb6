"""Reading users' files into slabs, beside decoding them the plain way; each writes the bytes."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import h5py
import numpy as np
import scipy.io
import tifffile
from PIL import Image

from benchmarks.measuring import Figure, least_seconds
from fsdist.profile.layout import FileLayout
from fsdist.readers.listing import find_prints, find_volumes
from fsdist.readers.prints import read_prints
from fsdist.readers.volumes import open_volume
from fsdist.simulate.oct.volume import simulate_volume

SLAB_BYTES = 32 * 2**20
WHOLE_FINGER = (1400, 1800, 500)
TARGET = "1.5x or less"

Decode = Callable[[Path], Iterable[np.ndarray]]


def figures() -> Iterator[Figure]:
    volume, _ = simulate_volume(0)
    wide = np.tile(volume[:60, :, :500], (1, 9, 1))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for what, source, decode, axes in _sources(folder, volume, wide):
            yield _ratio(what, folder, _slabs(source, FileLayout(axes=axes)), decode, source)
        prints = _save_images(folder / "prints", wide[:, :312, :372], "png")
        yield _ratio("PNG prints", folder, lambda: _prints(prints), _pillow, prints)
        yield from _whole_finger_memory(folder)


def _sources(
    folder: Path, volume: np.ndarray, wide: np.ndarray
) -> Iterator[tuple[str, Path, Decode, str | None]]:
    for suffix in ("bmp", "png", "tif"):
        source = _save_images(folder / suffix, wide if suffix == "bmp" else wide[:15], suffix)
        yield f"{suffix.upper()} B-scans of 1800x500", source, _pillow, None
    yield "BMP B-scans of 200x512", _save_images(folder / "small", volume, "bmp"), _pillow, None
    tifffile.imwrite(path := folder / "a.tif", volume.transpose(0, 2, 1))
    yield "a TIFF stack", path, lambda path: [tifffile.imread(path)], None
    np.save(path := folder / "a.npy", volume)
    yield ".npy", path, lambda path: [np.load(path)], None
    np.save(path := folder / "b.npy", volume.T.astype(np.uint16, order="C"))
    yield ".npy, 16 bits along (z, x, y)", path, lambda path: [np.load(path)], "zxy"
    scipy.io.savemat(path := folder / "a.mat", {"v": volume}, do_compression=True)
    yield ".mat", path, lambda path: [scipy.io.loadmat(path)["v"].T], None
    with h5py.File(path := folder / "a.h5", "w") as file:
        file.create_dataset("v", data=volume, compression="gzip", compression_opts=1)
    yield "HDF5 with gzip", path, lambda path: [h5py.File(path)["v"][:]], None


def _save_images(folder: Path, volume: np.ndarray, suffix: str) -> Path:
    folder.mkdir()
    for number, bscan in enumerate(volume):
        Image.fromarray(bscan.T.copy()).save(folder / f"{number}.{suffix}")
    return folder


def _pillow(folder: Path) -> Iterator[np.ndarray]:
    return (np.asarray(Image.open(path)) for path in folder.iterdir())


def _prints(folder: Path) -> Iterator[np.ndarray]:
    return (image.pixels for image in read_prints(find_prints(folder).inputs))


def _slabs(source: Path, layout: FileLayout) -> Callable[[], Iterator[np.ndarray]]:
    (only,) = find_volumes(source, layout).inputs

    def slabs() -> Iterator[np.ndarray]:
        with open_volume(only, layout) as volume:
            _, x, z = volume.shape
            yield from volume.slabs(SLAB_BYTES // (x * z * volume.dtype.itemsize))

    return slabs


def _ratio(what: str, folder: Path, ours: Callable, decode: Decode, source: Path) -> Figure:
    def write(arrays: Iterable[np.ndarray]) -> None:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.writelines(array.data for array in arrays)

    seconds, plain = least_seconds(
        lambda: write(ours()), lambda: write(decode(source)), runs=5, clock=time.process_time
    )
    measured = f"{seconds / plain:.2f}x ({seconds * 1e3:.0f} ms)"
    return Figure(f"Reading and writing {what}, against decoding", measured, TARGET, "simulated")


def _whole_finger_memory(folder: Path) -> Iterator[Figure]:
    """The files are sparse, since the values make no difference to memory."""
    for axes in ("yxz", "zxy"):
        path = folder / f"{axes}.npy"
        shape = tuple(WHOLE_FINGER["yxz".index(axis)] for axis in axes)
        np.lib.format.open_memmap(path, "w+", np.uint8, shape)
        command = [sys.executable, "-m", "benchmarks.reading", str(path), axes]
        peak = subprocess.check_output(command, text=True).strip()
        yield Figure(f"Peak memory, reading 1.26 GB along {axes}", peak, "600 MB", "simulated")


if __name__ == "__main__":
    for _ in _slabs(Path(sys.argv[1]), FileLayout(axes=sys.argv[2]))():
        pass
    # Unlike getrusage, this does not count what the parent held when it forked.
    peak_kib = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    print(f"{int(peak_kib) * 1024 / 1e6:.0f} MB")
