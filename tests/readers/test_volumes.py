import io
import tempfile
import tracemalloc
from contextlib import suppress
from itertools import count, permutations
from pathlib import Path

import h5py
import nibabel
import nrrd
import numpy as np
import pydicom
import pytest
import scipy.io
import tifffile
import zarr
from botocore.exceptions import EndpointConnectionError
from hypothesis import given
from hypothesis import strategies as st
from numcodecs import Pickle
from PIL import Image

from fsdist.errors import ScanError
from fsdist.profile.layout import FileLayout
from fsdist.profile.scanner import Scanner, load_layout
from fsdist.readers.discovery.listing import find_volumes
from fsdist.readers.storage.disk import Disk
from fsdist.readers.volumes import open_volume, planes
from testbed.volume_files import ENCODERS, save_dicom, save_nifti, save_ome_zarr

ORDERS = ["".join(order) for order in permutations("yxz")]
PLAINER_SYNTAXES = [
    pydicom.uid.RLELossless,
    pydicom.uid.ImplicitVRLittleEndian,
    pydicom.uid.DeflatedExplicitVRLittleEndian,
]


def save_hdf5(path, array, **options):
    with h5py.File(path, "w") as file:
        file["settings/gain"] = [1.0]
        file.create_dataset("oct/volume", data=array, **options)


def save_matlab_73(path, array):
    with h5py.File(path, "w", userblock_size=512) as file:
        dataset = file.create_dataset("volume", data=array.T, compression="gzip")
        dataset.attrs["MATLAB_class"] = array.dtype.name


def save_octave(path, array):
    with h5py.File(path, "w") as file:
        variable = file.create_group("volume")
        variable.attrs["OCTAVE_NEW_FORMAT"] = np.uint8(1)
        variable["type"], variable["value"] = b"uint8 matrix", array.T


def save_page_by_page(path, array):
    for page in array:
        tifffile.imwrite(path, page, append=True)


def save_tiff(**options):
    return lambda path, array: tifffile.imwrite(path, array, photometric="minisblack", **options)


SAVERS = {
    "c.npy": lambda path, array: np.save(path, array.copy()),
    "fortran.npy": lambda path, array: np.save(path, np.asfortranarray(array)),
    "swapped.npy": lambda path, array: np.save(path, array.astype(array.dtype.newbyteorder())),
    "channel.npy": lambda path, array: np.save(path, array[..., None]),
    "a.npz": lambda path, array: np.savez_compressed(path, gain=1, volume=array),
    "plain.h5": save_hdf5,
    "chunked.h5": lambda path, array: save_hdf5(path, array, chunks=(5, 4, 3), compression="lzf"),
    "v6.mat": lambda path, array: scipy.io.savemat(path, {"note": "a", "v": array, "gain": 2}),
    "v7.mat": lambda path, array: scipy.io.savemat(
        path, {"s": {"a": "b", "v": array, "c": []}}, do_compression=True
    ),
    "v73.mat": save_matlab_73,
    "v2.zarr": lambda path, array: zarr.create_array(path, data=array, zarr_format=2),
    "v3.zarr": lambda path, array: zarr.open_group(path).create_array(
        "a/0", data=array, chunks=(5, 5, 20)
    ),
    "plain.tif": save_tiff(),
    "swapped.tif": save_tiff(byteorder=">", bigtiff=True),
    "lzw.tif": save_tiff(compression="lzw", metadata=None),
    "imagej.tif": save_tiff(imagej=True, truncate=True),
    "appended.tif": save_page_by_page,
    "a.ome.tif": save_tiff(ome=True, metadata={"axes": "ZYX"}),
    "packed.ome.tif": save_tiff(ome=True, compression="zlib"),
    "ome.zarr": lambda path, array: save_ome_zarr(path, array[None, None], "tczyx"),
    "octave.mat": save_octave,
    "a.nii": save_nifti,
    "a.nii.gz": lambda path, array: save_nifti(path, array, image=nibabel.Nifti2Image),
    "raw.nrrd": lambda path, array: nrrd.write(str(path), array, {"encoding": "raw"}),
    "gzip.nrrd": lambda path, array: nrrd.write(str(path), array),
}


def in_order(volume, axes):
    return volume.transpose(["yxz".index(axis) for axis in axes])


@pytest.mark.parametrize("name", SAVERS)
@pytest.mark.parametrize(("axes", "dtype"), list(zip(ORDERS, ["u1", "u2", "f4"] * 2, strict=True)))
def test_every_format_order_and_type_is_read_without_loss(
    tmp_path, volume, read, name, axes, dtype
):
    volume = volume.astype(dtype) * {"u1": 1, "u2": 251, "f4": -0.37}[dtype]
    SAVERS[name](tmp_path / name, in_order(volume, axes))
    np.testing.assert_array_equal(read(tmp_path, axes=axes), volume, strict=True)
    assert np.array_equal(read(tmp_path, 2, (3, 10), axes=axes), volume[3:10])
    flipped = read(tmp_path, 2, (1, 8), axes=axes, flip=["y", "z"])
    assert np.array_equal(flipped, volume[::-1, :, ::-1][1:8])


@given(
    shape=st.tuples(*[st.integers(1, 70)] * 3),
    axes=st.sampled_from(ORDERS),
    rows=st.integers(1, 80),
    batch_bytes=st.sampled_from([1, 5000, 10**6]),
    flip=st.lists(st.sampled_from("yxz"), unique=True),
    name=st.sampled_from(["c.npy", "a.npz"]),
    start=st.integers(0, 69),
)
def test_slabs_do_not_depend_on_the_memory_allowed(
    read, shape, axes, rows, batch_bytes, flip, name, start
):
    volume = np.random.default_rng(1).integers(0, 60000, shape, np.uint16)
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setattr(planes, "BATCH_BYTES", batch_bytes)
        saved = np.flip(volume, ["yxz".index(axis) for axis in flip])
        SAVERS[name](Path(folder) / name, in_order(saved, axes).copy())
        start %= len(volume)
        part = read(folder, rows, (start, None), axes=axes, flip=flip)
        assert np.array_equal(part, volume[start:])


@pytest.mark.parametrize(
    ("name", "seeks"),
    [("c.npy", True), ("lzw.tif", True), ("fortran.npy", False), ("a.npz", False)],
)
def test_a_volume_tells_whether_a_range_is_cheap(tmp_path, volume, opened, name, seeks):
    SAVERS[name](tmp_path / name, volume)
    assert opened(tmp_path).seeks == seeks


@pytest.mark.parametrize(("dtype", "white"), [("u1", 255), ("u2", 65535), ("i2", -1), ("f4", 1)])
def test_invert_reverses_the_grey_scale(tmp_path, volume, read, dtype, white):
    np.save(tmp_path / "a.npy", white - volume.astype(dtype))
    np.testing.assert_array_equal(read(tmp_path, invert=True), volume.astype(dtype), strict=True)


def test_invert_keeps_to_the_profiles_intensity_range(tmp_path, volume, read):
    np.save(tmp_path / "a.npy", 4095 - volume.astype("u2"))
    facts = {"voxel_um": dict.fromkeys("yxz", 9), "cover_glass": False}
    scanner = Scanner(**facts, invert=True, intensity_range=(0, 4095))
    assert np.array_equal(read(tmp_path, **load_layout(scanner).model_dump()), volume)


@pytest.mark.parametrize("name", ["c.npy", "fortran.npy", "plain.tif", "v7.mat", "plain.h5"])
def test_a_large_volume_is_never_whole_in_memory(tmp_path, monkeypatch, read, volume, name):
    SAVERS[name](tmp_path / f"warm-{name}", volume.repeat(8, 1).repeat(8, 2))
    read(tmp_path / f"warm-{name}")
    large = np.ones((200, 200, 200), np.uint8)
    SAVERS[name](tmp_path / name, large)
    monkeypatch.setattr(planes, "BATCH_BYTES", large.nbytes // 40)
    layout = FileLayout()
    tracemalloc.start()
    with open_volume(find_volumes(tmp_path / name, layout).inputs[0], layout) as opened:
        total = sum(np.count_nonzero(slab) for slab in opened.slabs(4))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert total == large.size
    assert peak < large.nbytes / 2


@pytest.mark.parametrize(
    "name", ["{}.bmp", "B-scan {}.PNG", "img_{:04}.tif", "2024_{}_ch1.bmp", "{}.pgm", "{}.jp2"]
)
def test_bscans_are_read_in_numeric_order_with_depth_down(
    tmp_path, volume, save_bscans, read, name
):
    assert np.array_equal(read(save_bscans(tmp_path, volume, name)), volume)


def with_shuffled_palette(image):
    order = np.random.default_rng(2).permutation(256).astype(np.uint8)
    shuffled = Image.fromarray(np.argsort(order).astype(np.uint8)[np.asarray(image)])
    shuffled.putpalette(order.repeat(3).tobytes())
    return shuffled


def with_colour_palette(image):
    image = image.copy()
    image.putpalette([value for level in range(256) for value in (level, 0, 255 - level)])
    return image


@pytest.mark.parametrize("suffix", ["bmp", "png", "tif"])
@pytest.mark.parametrize(
    "convert",
    [
        lambda image: image.convert("RGB"),
        lambda image: image.convert("RGBA"),
        with_shuffled_palette,
    ],
)
def test_grey_saved_as_colour_is_the_same_grey(
    tmp_path, volume, save_bscans, read, suffix, convert
):
    assert np.array_equal(read(save_bscans(tmp_path, volume, "{}." + suffix, convert)), volume)


@pytest.mark.parametrize("suffix", ["bmp", "png", "tif"])
def test_the_profile_decides_on_a_colour_palette(tmp_path, volume, save_bscans, read, suffix):
    save_bscans(tmp_path, volume, "{}." + suffix, with_colour_palette)
    with pytest.raises(ScanError, match=f"1.{suffix}: the image has a colour palette"):
        read(tmp_path)
    assert np.array_equal(read(tmp_path, colour="index"), volume)
    brightness = 0.299 * volume + 0.114 * (255 - volume)
    assert np.abs(read(tmp_path, colour="luminance") - brightness).max() <= 0.51


def test_sixteen_bit_bscans_keep_their_low_bits(tmp_path, volume, save_bscans, read):
    volume = volume.astype(np.uint16) * 251
    assert np.array_equal(read(save_bscans(tmp_path, volume, "{}.png")), volume)


@pytest.mark.parametrize("syntax", [None, *ENCODERS, *PLAINER_SYNTAXES])
@pytest.mark.parametrize(("scale", "fragments"), [(np.uint8(1), 1), (np.uint16(251), 2)])
def test_dicom_frames_are_bscans(tmp_path, volume, read, syntax, scale, fragments):
    volume = volume * scale
    save_dicom(tmp_path / "a.dcm", in_order(volume, "yzx"), syntax=syntax, fragments=fragments)
    np.testing.assert_array_equal(read(tmp_path), volume, strict=True)
    assert np.array_equal(read(tmp_path, 2, (4, 9)), volume[4:9])


def test_files_in_which_zero_is_white_are_turned_round(tmp_path, volume, read):
    negative = 255 - in_order(volume, "yzx")
    save_dicom(tmp_path / "a.dcm", negative, "MONOCHROME1")
    tifffile.imwrite(tmp_path / "b.tif", negative, photometric="miniswhite")
    assert np.array_equal(read(tmp_path / "a.dcm"), volume)
    assert np.array_equal(read(tmp_path / "b.tif"), volume)


def test_raw_files_are_as_the_profile_describes_them(tmp_path, volume, read):
    (tmp_path / "a.raw").write_bytes(b"head" + in_order(volume, "zyx").astype(">u2").tobytes())
    raw = {"dtype": "uint16", "byte_order": "big", "header_bytes": 4}
    assert np.array_equal(read(tmp_path, axes="zyx", shape=volume.shape, raw=raw), volume)
    with pytest.raises(ScanError, match="the scanner profile describes 1,512"):
        read(tmp_path, shape=volume.shape, raw={"dtype": "uint8"})
    with pytest.raises(ScanError, match="does not say what it holds"):
        read(tmp_path)


def test_axes_that_a_file_names_itself_are_believed(tmp_path, volume, read):
    zarr.create_array(tmp_path / "a.zarr", data=volume.T, dimension_names=["z", "x", "y"])
    assert np.array_equal(read(tmp_path), volume)


def test_the_profile_chooses_among_arrays(tmp_path, volume, read):
    scipy.io.savemat(tmp_path / "a.mat", {"mask": volume // 2, "oct": volume})
    with pytest.raises(ScanError, match=r"several volumes: mask \(12, 9, 14\), oct"):
        read(tmp_path)
    with pytest.raises(ScanError, match="no array named other"):
        read(tmp_path, dataset="other")
    assert np.array_equal(read(tmp_path, dataset="oct"), volume)


def test_another_shape_than_the_profile_requires_is_refused(tmp_path, volume, read):
    np.save(tmp_path / "a.npy", volume.T)
    with pytest.raises(ScanError, match=r"14x9x12 .* requires 12x9x14. Give the file's order"):
        read(tmp_path, shape=volume.shape)


@pytest.mark.parametrize("share", [0, 0.05, 0.5, 0.8])
@pytest.mark.parametrize("name", [*(name for name in SAVERS if "zarr" not in name), "a.dcm"])
def test_a_truncated_file_fails_by_name(tmp_path, read, name, share):
    path = tmp_path / name
    noise = np.random.default_rng(3).integers(0, 256, (12, 40, 50), np.uint8)
    SAVERS.get(name, save_dicom)(path, noise)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(ScanError, match=f"^{name}: .*again"):
        read(tmp_path)


@pytest.mark.parametrize("suffix", ["bmp", "png", "tif", "jpg"])
def test_a_truncated_or_odd_bscan_is_named(tmp_path, volume, save_bscans, read, suffix):
    path = save_bscans(tmp_path, volume, "{}." + suffix) / f"7.{suffix}"
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(ScanError, match=f"^7.{suffix}: "):
        read(tmp_path)
    Image.new("L", (5, 6)).save(path)
    with pytest.raises(ScanError, match=f"7.{suffix} is 5x6 uint8, but 1.{suffix} is 9x14"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.ones((2, 2, 2), object), "its values are object"),
        (np.ones((2, 2, 2), complex), "its values are complex"),
        (np.ones((2, 2)), "three axes"),
        (np.ones((2, 0, 2)), "empty"),
        (np.ones((1, 1, 40_000), np.uint8), "past the limits"),
    ],
)
def test_an_array_that_is_no_volume_is_refused(tmp_path, read, array, cause):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(ScanError, match=cause):
        read(tmp_path)


@pytest.mark.parametrize("name", ["v7.mat", "a.npz"])
def test_a_flipped_bit_is_found_where_the_format_has_a_checksum(tmp_path, read, name):
    SAVERS[name](tmp_path / name, np.random.default_rng(3).integers(0, 256, (40, 40, 50), np.uint8))
    content = bytearray((tmp_path / name).read_bytes())
    content[60_000] ^= 1
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ScanError, match="damaged"):
        read(tmp_path)


def test_a_zarr_array_of_pickles_is_refused(tmp_path, volume, read):
    zarr.create_array(tmp_path / "a.zarr", data=volume, zarr_format=2, compressors=Pickle())
    with pytest.raises(ScanError, match="pickle"):
        read(tmp_path)


def test_hdf5_never_leads_to_another_file(tmp_path, volume, read):
    save_hdf5(tmp_path / "other.h5", volume)
    volume.tofile(tmp_path / "other.bin")
    with h5py.File(tmp_path / "link.h5", "w") as file:
        file["v"] = h5py.ExternalLink(tmp_path / "other.h5", "oct/volume")
    with h5py.File(tmp_path / "storage.h5", "w") as file:
        file.create_dataset("v", volume.shape, "u1", external=tmp_path / "other.bin")
    with pytest.raises(ScanError, match="no array named v"):
        read(tmp_path / "link.h5", dataset="v")
    with pytest.raises(ScanError, match="in other files"):
        read(tmp_path / "storage.h5")


def test_hdf5_that_was_written_in_part_is_not_read_as_zeros(tmp_path, volume, read):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("v", volume.shape, "u1", chunks=(2, 9, 14))[:6] = volume[:6]
    with pytest.raises(ScanError, match="never written"):
        read(tmp_path)


@pytest.mark.parametrize("name", [*(name for name in SAVERS if "zarr" not in name), "a.dcm"])
def test_a_lost_connection_is_not_blamed_on_the_file(tmp_path, monkeypatch, volume, name):
    SAVERS.get(name, save_dicom)(tmp_path / name, volume)

    class Failing(io.BytesIO):
        def read(self, size=-1):
            if next(reads) >= good_reads:
                raise EndpointConnectionError(endpoint_url="http://127.0.0.1:1")
            return super().read(size)

        def readinto(self, buffer):
            content = self.read(memoryview(buffer).nbytes)
            memoryview(buffer).cast("B")[: len(content)] = content
            return len(content)

    (only,) = find_volumes(tmp_path, FileLayout()).inputs
    monkeypatch.setattr(Disk, "open", lambda _, url, size: Failing(Path(url).read_bytes()))
    for good_reads in count():  # noqa: B007
        reads = count()
        with suppress(EndpointConnectionError), open_volume(only, FileLayout()) as opened:
            assert next(opened.slabs(100)).size == volume.size
            break
    assert good_reads


def test_real_bscans_equal_what_pillow_decodes(real_data, read):
    folder = real_data / "oct/scans/DA-1F-L1-2"
    expected = [np.asarray(Image.open(path)).T for path in sorted(folder.iterdir())]
    assert np.array_equal(read(folder), expected)
