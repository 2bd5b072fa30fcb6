import io
import shutil
import tarfile
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
import zarr
from PIL import Image

from fsdist.errors import FsdistError, ScanError
from fsdist.profile.layout import FileLayout
from fsdist.readers.discovery.listing import Input, find_prints, find_volumes, stamp_now
from fsdist.readers.discovery.naming import print_describer
from fsdist.readers.prints import read_prints
from fsdist.readers.storage import archives
from fsdist.readers.volumes import open_volume
from testbed.volume_files import save_dicom_series

KINDS = ["zip", "tar", "gztar", "bztar", "xztar"]


@pytest.fixture
def database(tmp_path, volume, save_bscans):
    folder = tmp_path / "db"
    save_bscans(folder / "s 1/指", volume)
    np.save(folder / "a.npy", volume)
    tifffile.imwrite(folder / "1.tif", volume.swapaxes(1, 2), compression="zlib")
    with h5py.File(folder / "s 1/h.h5", "w") as file:
        file["v"] = volume
    zarr.open_group(folder / "z.zarr").create_array("v", data=volume, chunks=(5, 9, 14))
    save_dicom_series(folder / "dicom", volume.swapaxes(1, 2))
    (folder / "__MACOSX").mkdir()
    (folder / "__MACOSX/b.npy").write_text("litter")
    return folder


def packed(folder, kind):
    return Path(shutil.make_archive(folder.with_name("packed"), kind, folder))


def png():
    content = io.BytesIO()
    Image.new("L", (4, 3), 7).save(content, "png")
    return content.getvalue()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("in_memory_bytes", [100, 10**6])
def test_an_archive_reads_as_its_folder_does(database, volume, monkeypatch, kind, in_memory_bytes):
    monkeypatch.setattr(archives, "_IN_MEMORY_BYTES", in_memory_bytes)
    layout = FileLayout()
    listing, unpacked = (find_volumes(one, layout) for one in (packed(database, kind), database))
    assert [(i.scan, i.size) for i in listing.inputs] == [(i.scan, i.size) for i in unpacked.inputs]
    assert (len(listing.inputs), listing.passed_over) == (6, ["__MACOSX/"])
    for one in listing.inputs:
        with open_volume(Input.from_json(one.to_json()), layout) as opened:
            assert np.array_equal(next(opened.slabs(100)), volume)
            assert not opened.notes
        assert stamp_now(one, layout) == one.stamp


@pytest.mark.parametrize("kind", KINDS)
def test_an_archive_that_is_cut_short_is_refused(database, kind):
    path = packed(database, kind)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 1024 * 512])
    with pytest.raises(FsdistError, match=f"{path.name}: .*again"):
        find_volumes(path, FileLayout())


def test_a_rebuilt_archive_is_read_anew(database, volume):
    for level in (1, 2):
        np.save(database / "a.npy", np.full_like(volume, level))
        one = find_volumes(packed(database, "zip"), FileLayout()).inputs[1]
        with open_volume(one, FileLayout()) as opened:
            assert next(opened.slabs(1)).max() == level


def test_names_in_a_zip_are_cleaned_and_never_lead_upwards(tmp_path):
    with zipfile.ZipFile(tmp_path / "Training.zip", "w") as archive:
        for name in ("Live\\1.png", "/Spoof/2.png", "../3.png", "Live/../../4.png", "./5.png"):
            archive.writestr(name, png())
    listing = find_prints(tmp_path / "Training.zip")
    assert [one.scan for one in listing.inputs] == ["5", "Live/1", "Spoof/2"]
    assert all(image.pixels.max() == 7 for image in read_prints(listing.inputs))
    assert print_describer([], listing.root)(["Live/1"])["split"].tolist() == ["train"]


def test_a_damaged_member_of_a_zip_fails_alone(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in "ab":
            archive.writestr(f"{name}.png", png())
    content = (tmp_path / "a.zip").read_bytes()
    (tmp_path / "a.zip").write_bytes(content.replace(b"IEND", b"JEND", 1))
    damaged, sound = read_prints(find_prints(tmp_path / "a.zip").inputs)
    assert "a.png: it is damaged" in str(damaged)
    assert sound.pixels.shape == (3, 4)


def test_a_tars_hard_links_are_read_and_its_symbolic_links_are_not(tmp_path):
    (tmp_path / "a.png").write_bytes(png())
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        archive.add(tmp_path / "a.png", "a.png")
        for name, kind in (("b.png", tarfile.LNKTYPE), ("c.png", tarfile.SYMTYPE)):
            link = tarfile.TarInfo(name)
            link.type, link.linkname = kind, "a.png"
            archive.addfile(link)
    original, hard, symbolic = read_prints(find_prints(tmp_path / "a.tar").inputs)
    assert np.array_equal(original.pixels, hard.pixels)
    assert isinstance(symbolic, ScanError)


def test_a_compressed_tar_past_the_limit_is_refused(database, monkeypatch):
    monkeypatch.setattr(archives, "MAX_PACKED_TAR_BYTES", 1000)
    with pytest.raises(FsdistError, match="past the limit"):
        find_prints(packed(database, "gztar"))
