"""A file's own account of its axes, order, stacks and voxel size."""

import sys

import h5py
import nibabel
import nrrd
import numpy as np
import pytest
import scipy.io
import tifffile
import xarray as xr
import zarr
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid

from fsdist.errors import ScanError
from fsdist.profile.layout import FileLayout
from fsdist.readers.discovery.listing import find_volumes
from fsdist.readers.discovery.numbering import name_form, numbering_problem, positions
from testbed.volume_files import dataset, save_dicom, save_dicom_series, save_nifti, save_ome_zarr

SIZES = (20, 10, 5)


def bscans(volume):
    return np.ascontiguousarray(volume.swapaxes(1, 2))


def frames_with(group, facts):
    own = [dataset(**{group: [dataset(**one)]}) for one in facts]
    return {"PerFrameFunctionalGroupsSequence": own}


def numbered(places):
    facts = ({"StackID": str(stack), "InStackPositionNumber": int(n)} for stack, n in places)
    return frames_with("FrameContentSequence", facts)


def at(y):
    return {"ImagePositionPatient": [0, round(y * 0.02, 4), 0]}


def labelled(volume, order="zyx"):
    axes = zip("yxz", volume.shape, SIZES, strict=True)
    coordinates = {
        axis: (axis, np.arange(n) * size / 1e3, {"units": "mm"}) for axis, n, size in axes
    }
    return xr.Dataset({"oct": (list("yxz"), volume)}, coordinates).transpose(*order)


def save_fiji_hdf5(path, volume):
    with h5py.File(path, "w") as file:
        file.create_dataset("v", data=volume).attrs["element_size_um"] = SIZES


SPACING = {"PixelSpacing": [0.005, 0.01]}
SHUFFLED = np.random.default_rng(0).permutation(12)
DESCRIBED = {
    "a.ome.tif": lambda path, volume: tifffile.imwrite(
        path,
        bscans(volume),
        metadata={"axes": "ZYX", "PhysicalSizeZ": 20, "PhysicalSizeY": 5}
        | {"PhysicalSizeX": 0.01, "PhysicalSizeXUnit": "mm"},
    ),
    "imagej.tif": lambda path, volume: tifffile.imwrite(
        path,
        bscans(volume),
        imagej=True,
        resolution=(1 / 10, 1 / 5),
        metadata={"axes": "ZYX", "spacing": 20, "unit": "\\u00B5m"},
    ),
    "new.zarr": lambda path, volume: save_ome_zarr(path, bscans(volume), sizes_um=[20, 5, 10]),
    "old.zarr": lambda path, volume: save_ome_zarr(
        path, bscans(volume)[None], "czyx", [1, 20, 5, 10], "0.4"
    ),
    "xarray.nc": lambda path, volume: labelled(volume).to_netcdf(path, engine="h5netcdf"),
    "upwards.h5": lambda path, volume: (
        labelled(volume).isel(z=slice(None, None, -1)).to_netcdf(path, engine="h5netcdf")
    ),
    "xarray.zarr": lambda path, volume: labelled(volume, "xzy").to_zarr(path, consolidated=False),
    "fiji.h5": save_fiji_hdf5,
    "a.nii.gz": lambda path, volume: save_nifti(path, volume, np.divide(SIZES, 1e3)),
    "spacings.nrrd": lambda path, volume: nrrd.write(
        str(path), volume.T, {"labels": list("zxy"), "spacings": SIZES[::-1], "units": ["um"] * 3}
    ),
    "directions.nrrd": lambda path, volume: nrrd.write(
        str(path), volume, {"space dimension": 3, "space directions": np.diag(SIZES) / -1e3}
    ),
    "numbered.dcm": lambda path, volume: save_dicom(
        path,
        bscans(volume)[SHUFFLED],
        **numbered((1, y + 1) for y in SHUFFLED),
        SharedFunctionalGroupsSequence=[
            dataset(PixelMeasuresSequence=[dataset(**SPACING, SpacingBetweenSlices=0.02)])
        ],
    ),
    "placed": lambda path, volume: save_dicom(
        path,
        bscans(volume)[SHUFFLED],
        **frames_with("PlanePositionSequence", map(at, SHUFFLED)),
        **SPACING,
    ),
    "series": lambda path, volume: save_dicom_series(
        path, bscans(volume), describe=lambda y: at(y) | SPACING
    ),
    "series that counts down": lambda path, volume: save_dicom_series(
        path,
        bscans(volume),
        "1.2.840.{}",
        describe=lambda y: at(-y) | SPACING | {"InstanceNumber": y},
    ),
}


@pytest.mark.parametrize("name", DESCRIBED)
def test_axes_order_and_voxel_size_are_as_the_file_says(tmp_path, volume, read, opened, name):
    DESCRIBED[name](tmp_path / name, volume)
    assert np.array_equal(read(tmp_path), volume)
    assert opened(tmp_path).voxel_um == SIZES


def test_the_profile_overrules_ome_and_the_sizes_follow(tmp_path, volume, read, opened):
    save_ome_zarr(tmp_path / "a.zarr", volume.transpose(2, 0, 1), sizes_um=[5, 20, 10])
    assert np.array_equal(read(tmp_path, axes="zyx"), volume)
    assert opened(tmp_path, axes="zyx").voxel_um == SIZES


def test_one_level_of_an_ome_image_is_read_as_the_image_is(tmp_path, volume, read):
    save_ome_zarr(tmp_path / "a.zarr", bscans(volume))
    save_ome_zarr(tmp_path / "a.zarr/labels/skin", bscans(volume) // 200)
    zarr.open_group(tmp_path / "a.zarr/labels")
    assert np.array_equal(read(tmp_path), volume)
    assert np.array_equal(read(tmp_path / "a.zarr/0"), volume)


def test_the_sizes_that_programs_write_by_default_are_no_voxel_size(tmp_path, volume, opened):
    save_nifti(tmp_path / "a.nii", volume)
    save_ome_zarr(tmp_path / "b.zarr", volume)
    assert opened(tmp_path / "a.nii").voxel_um is opened(tmp_path / "b.zarr").voxel_um is None


def two_stacks(path, volume, **options):
    with tifffile.TiffWriter(path, **options) as writer:
        for stack in (bscans(volume) // 2, bscans(volume)):
            writer.write(stack)


def two_series(path, volume):
    save_dicom_series(path, bscans(volume) // 2, "A{}", "1.2.3")
    save_dicom_series(path, bscans(volume), "B{}", "1.2.4")


SEVERAL = {
    "stacks.tif": two_stacks,
    "stacks.ome.tif": lambda path, volume: two_stacks(path, volume, ome=True),
    "stacks.dcm": lambda path, volume: save_dicom(
        path,
        bscans(np.concatenate([volume // 2, volume])),
        **numbered((stack, y + 1) for stack in (1, 2) for y in range(12)),
    ),
    "series": two_series,
}


@pytest.mark.parametrize("name", SEVERAL)
def test_several_volumes_are_never_joined_and_one_can_be_chosen(tmp_path, volume, read, name):
    SEVERAL[name](tmp_path / name, volume)
    with pytest.raises(ScanError, match=r"several volumes: 1 \(12, 14, 9\), 2"):
        read(tmp_path)
    assert np.array_equal(read(tmp_path, dataset="2"), volume)


def tiff(array, axes=None, **options):
    metadata = {"axes": axes} if axes else {}
    return lambda path: tifffile.imwrite(
        path, array, photometric="minisblack", metadata=metadata, **options
    )


def saved_twice(path):
    with path.open("wb") as file:
        np.save(file, STACK)
        np.save(file, STACK)


STACK = np.ones((6, 8, 9), np.uint8)
PAIR = np.stack([STACK, STACK])
REFUSED = {
    "channels.ome.tif": (tiff(PAIR.swapaxes(0, 1), "ZCYX"), "several channels"),
    "times.ome.tif": (tiff(PAIR, "TZYX", compression="zlib"), "several channels or volumes"),
    "one plane.ome.tif": (tiff(STACK[:3], "CYX"), "several channels"),
    "imagej.tif": (tiff(PAIR, "TZYX", imagej=True), "several channels or volumes"),
    "shaped.tif": (tiff(PAIR), "several channels or volumes"),
    "channels.zarr": (lambda path: save_ome_zarr(path, PAIR, "czyx"), "several channels"),
    "one plane.zarr": (lambda path: save_ome_zarr(path, STACK[:3], "cyx"), "several channels"),
    "times.nii": (lambda path: save_nifti(path, PAIR.T), "three axes"),
    "twice.npy": (saved_twice, "several arrays"),
    "excess.dcm": (lambda path: save_dicom(path, STACK, NumberOfFrames=4), "holds 6 frames"),
    "excess jpeg.dcm": (
        lambda path: save_dicom(path, STACK, syntax=uid.JPEGLSLossless, NumberOfFrames=4),
        "holds 6 frames",
    ),
    "gap.dcm": (
        lambda path: save_dicom(path, STACK, **numbered((1, n) for n in (1, 2, 3, 5, 6, 7))),
        "B-scan 4 is missing",
    ),
    "gap in space": (
        lambda path: save_dicom_series(path, STACK, describe=lambda y: at(y + (y > 3))),
        "have a gap",
    ),
    "unnumbered": (
        lambda path: save_dicom_series(path, STACK, describe=lambda y: {}),
        "neither a position nor",
    ),
    "shuffled.nc": (
        lambda path: labelled(STACK).isel(y=[0, 2, 1, 3]).to_netcdf(path, engine="h5netcdf"),
        "along y are out of order",
    ),
    "classic.nc": (lambda path: labelled(STACK * 1.0).to_netcdf(path, engine="scipy"), "classic"),
    "octave.mat": (lambda path: path.write_text("# Created by Octave 9"), "Octave's own format"),
    "old.mat": (lambda path: scipy.io.savemat(path, {"a": STACK[0]}, format="4"), "version 5"),
    "lfs.npy": (lambda path: path.write_text("version https://git-lfs.github.com/"), "Git LFS"),
    "video.dcm": (
        lambda path: save_dicom(
            path, STACK, syntax=uid.MPEG2MPML, PixelData=b"\xfe\xff\x00\xe0" + bytes(4)
        ),
        "feature that fsdist cannot read",
    ),
    "detached.nrrd": (
        lambda path: path.write_text("NRRD0004\nencoding: raw\ndata file: other.raw\n\n"),
        "in another file",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_not_one_whole_volume_is_refused_with_the_true_cause(tmp_path, read, name):
    save, cause = REFUSED[name]
    save(tmp_path / name)
    with pytest.raises(ScanError, match=cause):
        read(tmp_path)


GREYS = np.tile(np.arange(256, dtype=np.uint16) * 257, (3, 1))


@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True, "truncate": True, "colormap": GREYS},
        {"imagej": True, "colormap": GREYS[:, ::-1] * np.uint16([[1], [0], [0]])},
        {"photometric": "miniswhite", "description": "ImageJ=1.54f\nimages=12\nslices=12\n"},
    ],
)
def test_imagejs_lookup_tables_leave_the_values_alone(tmp_path, volume, read, options):
    metadata = {"axes": "ZYX"} if "imagej" in options else None
    tifffile.imwrite(tmp_path / "a.tif", bscans(volume), metadata=metadata, **options)
    assert np.array_equal(read(tmp_path), volume)


def test_a_stack_in_rgb_or_with_a_preview_is_read(tmp_path, volume, read):
    tifffile.imwrite(tmp_path / "a.tif", np.stack([bscans(volume)] * 3, -1), truncate=True)
    with tifffile.TiffWriter(tmp_path / "b.tif") as writer:
        writer.write(volume[:, :, 0])
        writer.write(bscans(volume))
    assert np.array_equal(read(tmp_path / "a.tif"), volume)
    assert np.array_equal(read(tmp_path / "b.tif"), volume)


def test_values_that_a_header_scales_come_back_scaled(tmp_path, volume, read):
    nibabel.save(nibabel.Nifti1Image(volume * -0.37, None, dtype="int16"), tmp_path / "a.nii")
    assert np.allclose(read(tmp_path / "a.nii"), volume * -0.37, atol=0.01)
    save_dicom_series(
        tmp_path / "b",
        bscans(volume).astype("u2") * np.arange(1, 13, dtype="u2")[:, None, None],
        describe=lambda y: {"InstanceNumber": y, "RescaleSlope": f"{1 / (y + 1):.8f}"},
    )
    assert np.allclose(read(tmp_path / "b"), volume, atol=0.01)


def test_a_dicom_export_is_sorted_into_volumes_and_series(tmp_path):
    save_dicom_series(tmp_path / "a", STACK)
    save_dicom(tmp_path / "a/whole", STACK.repeat(30, 0))
    (tmp_path / "a/README").write_text("Exported. " * 30)
    listing = find_volumes(tmp_path, FileLayout())
    assert [one.scan for one in listing.inputs] == ["a", "a/whole"]
    assert listing.passed_over == ["a/README"]


def test_an_absent_zarr_chunk_is_told(tmp_path, volume, opened):
    zarr.create_array(tmp_path / "a.zarr", data=volume, chunks=(2, 9, 14))
    assert not opened(tmp_path).notes
    (tmp_path / "a.zarr/c/5/0/0").unlink()
    assert "1 of its 6 chunks are absent" in opened(tmp_path).notes[0]


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [("a.nii", "nibabel", "nifti"), ("a.nrrd", "nrrd", "nrrd"), ("a.dcm", "pydicom", "dicom")],
)
def test_a_missing_extra_is_named(tmp_path, monkeypatch, read, name, module, extra):
    (tmp_path / name).write_bytes(bytes(200))
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ScanError, match=rf"pip install .*\[{extra}\]"):
        read(tmp_path)


@given(
    form=st.sampled_from(["{:.0f}", "2024_y={:+08.0f}um_ch1", "y_{:.0f}", "v1.2_{:.0f}"]).map(
        lambda form: (form, 1)
    )
    | st.tuples(st.sampled_from(["{:.2f}", "y_{:g}mm", "b({})"]), st.just(0.01)),
    first=st.integers(-300, 300),
    step=st.sampled_from([1, 2, 5, 9.3, 20]),
    count=st.integers(6, 40),
)
def test_names_may_be_negative_or_decimal_and_count_in_steps(form, first, step, count):
    form, unit = form
    stems = [form.format(round(first + step * n) * unit) for n in range(count)]
    assert len(set(map(name_form, stems))) == 1
    ordered = sorted(zip(positions(stems), stems, strict=True))
    assert [stem for _, stem in ordered] == stems
    assert numbering_problem(ordered) is None
    del stems[3]
    assert "missing" in numbering_problem(sorted(zip(positions(stems), stems, strict=True)))


@pytest.mark.parametrize("form", ["scan-{}", "scan - {}", "v1.{}", "2024-05-01-{}", "a_{:03}.5"])
def test_a_dash_or_a_point_may_only_part_the_words(form):
    assert np.all(np.diff(positions([form.format(n) for n in range(1, 25)])) == 1)
