"""Ingest by one running worker, beside decoding the same files and writing their bytes."""

import io
import os
import shutil
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import h5py
import imagecodecs
import nibabel
import nrrd
import numpy as np
import pydicom
import tifffile
import zarr
from PIL import Image
from pydicom import uid
from pydicom.encaps import generate_frames
from scipy.io import loadmat, savemat

import fsdist
from benchmarks.commands import ratio, scratch, writing_seconds
from benchmarks.measuring import Figure
from fsdist.profile.scanner import BUILT_IN
from fsdist.runtime.cluster.config import Local
from fsdist.runtime.cluster.local import local_client
from testbed.volume_files import save_dicom, save_dicom_series, save_nifti, save_ome_zarr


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


def _dicom(syntax: str | None, folder: Path, volume: np.ndarray) -> None:
    save_dicom(folder / "a.dcm", volume.swapaxes(1, 2), syntax=syntax)


def _frames(decode: Callable, file: Path) -> np.ndarray:
    header = pydicom.dcmread(file)
    frames = generate_frames(header.PixelData, number_of_frames=header.NumberOfFrames)
    return np.stack([decode(frame) for frame in frames])


def _nifti(file: Path) -> np.ndarray:
    return np.asarray(nibabel.load(file, mmap=False).dataobj).T


def _image(file: Path | io.BytesIO) -> np.ndarray:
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
    Form(
        "OME-TIFF",
        50,
        lambda folder, volume: tifffile.imwrite(folder / "a.ome.tif", volume.swapaxes(1, 2)),
        tifffile.imread,
    ),
    Form(
        "OME-Zarr",
        16,
        lambda folder, volume: save_ome_zarr(folder / "a.zarr", volume.swapaxes(1, 2)),
        lambda folder: zarr.open_array(folder / "0")[:],
    ),
    Form("NIfTI", 50, lambda folder, volume: save_nifti(folder / "a.nii", volume), _nifti),
    Form("NIfTI with gzip", 8, lambda to, volume: save_nifti(to / "a.nii.gz", volume), _nifti),
    Form(
        "NRRD with gzip",
        8,
        lambda folder, volume: nrrd.write(str(folder / "a.nrrd"), volume, compression_level=1),
        lambda file: nrrd.read(str(file))[0].T,
    ),
    Form("DICOM", 50, partial(_dicom, None), pydicom.pixels.pixel_array),
    Form(
        "DICOM with lossless JPEG",
        4,
        partial(_dicom, uid.JPEGLosslessSV1),
        partial(_frames, imagecodecs.jpeg8_decode),
    ),
    Form(
        "DICOM with JPEG-LS",
        4,
        partial(_dicom, uid.JPEGLSLossless),
        partial(_frames, imagecodecs.jpegls_decode),
    ),
    Form(
        "DICOM series",
        8,
        lambda folder, volume: save_dicom_series(folder, volume.swapaxes(1, 2), "{}.dcm"),
        lambda file: pydicom.dcmread(file).pixel_array,
    ),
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
            for kind in ("zip", "tar", "gztar"):
                yield _archive_figure(kind, folder, ingest)
            shutil.rmtree(folder / "many")
            for file in list((folder / "one").rglob("*.png")):
                Image.open(file).save(file.with_suffix(".jp2"))
                file.unlink()
            decode = lambda file: imagecodecs.jpeg2k_decode(file.read_bytes())  # noqa: E731
            yield _figure("Prints as JPEG 2000", folder, 2, decode, ingest)


def _figure(what: str, folder: Path, count: int, decode: Callable, ingest: Callable) -> Figure:
    """Time `count` copies of the folder `one`, from the listing to the published table."""
    source, out = folder / "many", folder / "out"
    for number in range(count):
        shutil.copytree(folder / "one", source / f"scan-{number}", copy_function=os.link)

    def plain() -> None:
        out.mkdir()
        for scan in source.iterdir():
            with (out / scan.name).open("wb") as target:
                for file in list(scan.glob("*.zarr")) or scan.rglob("*.*"):
                    target.write(decode(file))

    return _compared(what, out, partial(ingest, source, out), plain, count)


def _archive_figure(kind: str, folder: Path, ingest: Callable) -> Figure:
    copy = shutil.copytree(folder / "many", folder / kind)  # a tar would store links as links
    archive, out = shutil.make_archive(str(copy), kind, copy), folder / "out"

    def members() -> Iterator[bytes]:
        if kind == "zip":
            with zipfile.ZipFile(archive) as opened:
                yield from map(opened.read, opened.infolist())
        else:
            with tarfile.open(archive) as tar:
                yield from (tar.extractfile(info).read() for info in tar if info.isreg())

    def plain() -> None:
        out.mkdir()
        with (out / "all").open("wb") as target:
            for content in filter(None, members()):
                target.write(_image(io.BytesIO(content)))

    def ours() -> fsdist.Summary:
        os.utime(archive)  # or the worker would still hold its index from the run before
        return ingest(archive, out)

    return _compared(f"Prints as PNG in a {kind.replace('gztar', 'tar.gz')}", out, ours, plain, 10)


def _compared(what: str, out: Path, ingest: Callable, plain: Callable, count: int) -> Figure:
    def ours() -> None:
        if failed := ingest().failed:
            raise RuntimeError(failed)

    measured = ratio(*(seconds / count for seconds in writing_seconds(out, ours, plain)))
    return Figure(f"{what}, against decoding and writing", measured, "at most 1.5x", "simulated")
