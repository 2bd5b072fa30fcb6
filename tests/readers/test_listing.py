import os
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest
import tifffile
import zarr

from fsdist.errors import FsdistError
from fsdist.profile.layout import FileLayout
from fsdist.readers.discovery import listing as listing_module
from fsdist.readers.discovery.inputs import Inputs, in_order
from fsdist.readers.discovery.listing import Input, find_prints, find_volumes, stamp_now


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(b"x")


def volumes(source, **keys):
    return find_volumes(source, FileLayout(**keys))


def problems(listing):
    return {one.scan: one.problem for one in listing.inputs}


def test_scans_are_paths_below_the_source_without_suffix(tmp_path):
    touch(
        tmp_path, "a.NPY", "s 1/指/b.v2.mat", "s 1/v1.2/1.BMP", "s 1/v1.2/2.bmp", "c.zarr/.zarray"
    )
    listing = volumes(tmp_path)
    assert problems(listing) == dict.fromkeys(["a", "c", "s 1/v1.2", "s 1/指/b.v2"])
    assert pickle.loads(pickle.dumps(listing)) == listing


def test_litter_previews_and_stores_are_passed_over_and_listed(tmp_path):
    litter = ["v/Thumbs.db", "v/.DS_Store", "v/._1.bmp", "v/preview.png", "v/1 (2).bmp", "a1.png"]
    bscans = [f"v/{number}.bmp" for number in range(1, 9)]
    touch(tmp_path, *litter, *bscans, "a1.npy", "__MACOSX/a.npy", "out/fsdist.json", "out/b/c.npy")
    listing = volumes(tmp_path)
    assert problems(listing) == {"a1": None, "v": None}
    assert listing.passed_over == sorted([*litter, "__MACOSX/", "out/"])
    assert listing.inputs[1].size == len(bscans)


@pytest.mark.parametrize(("source", "scan"), [("a.npy", "a"), ("v", "v"), ("c.zarr", "c")])
def test_the_source_may_be_one_scan(tmp_path, source, scan):
    touch(tmp_path, "a.npy", "v/1.png", "v/2.png", "c.zarr/zarr.json", "c.zarr/c/0")
    assert problems(volumes(tmp_path / source)) == {scan: None}


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["1.bmp", "2.bmp", "4.bmp"], "B-scan 3 is missing (found 1 to 4)"),
        (["1.bmp", "5.bmp"], "B-scan 2 and 2 more are missing"),
        ([f"y{y}um.png" for y in (0, 20, 40, 80)], "B-scan 60 is missing (found 0 to 80 in steps"),
        ([f"{y}.png" for y in (0.1, 0.2, 0.4)], "B-scan 0.3 is missing"),
        ([f"y_{y}.png" for y in (-2, -1, 1, 2)], "B-scan 0 is missing"),
        ([f"{y}.png" for y in (100, 300, 500, 700)], "count in steps of 200"),
        (["01.bmp", "1.png", "2.bmp"], "01.bmp and 1.png are both B-scan 1"),
        (["v1_1.bmp", "v1_2.bmp", "v2_1.bmp", "v2_2.bmp"], "are both B-scan 1"),
        (["oct1.png", "oct2.png", "mask1.png", "mask2.png"], "several series"),
    ],
)
def test_broken_numbering_fails_that_scan_alone(tmp_path, names, cause):
    touch(tmp_path, "good.npy", *(f"bad/{name}" for name in names))
    found = problems(volumes(tmp_path))
    assert found["good"] is None
    assert cause in found["bad"]


def test_the_profile_chooses_among_series(tmp_path):
    touch(tmp_path, "v/OCT1.png", "v/OCT2.png", "v/mask1.png", "v/mask2.png")
    listing = volumes(tmp_path, bscan_names="oct*")
    assert problems(listing) == {"v": None}
    assert listing.passed_over == ["v/mask1.png", "v/mask2.png"]


def test_two_inputs_with_one_name_give_one_failed_input(tmp_path):
    touch(tmp_path, "a.npy", "a/1.bmp", "a/2.bmp", "b.npy")
    found = problems(volumes(tmp_path))
    assert list(found) == ["a", "b"]
    assert "a.npy and a/ " in found["a"]


def test_numbered_stacks_are_not_taken_for_bscans(tmp_path, volume):
    for folder in ("stacks", "bscans"):
        (tmp_path / folder).mkdir()
    for number in (1, 2, 3):
        tifffile.imwrite(tmp_path / f"stacks/{number}.tif", volume)
        tifffile.imwrite(tmp_path / f"bscans/{number}.tif", volume[number])
    assert list(problems(volumes(tmp_path))) == ["bscans", "stacks/1", "stacks/2", "stacks/3"]


def test_stamps_follow_the_files_and_not_their_place(tmp_path):
    touch(tmp_path, "old/a.npy", "old/v/1.bmp", "old/v/2.bmp")
    zarr.save(tmp_path / "old/z.zarr", np.ones((2, 2, 2)))

    def stamps(name):
        return [one.stamp for one in volumes(tmp_path / name).inputs]

    before = stamps("old")
    (tmp_path / "old").rename(tmp_path / "new")
    touch(tmp_path, "new/v/Thumbs.db")
    assert stamps("new") == before
    for name in ("a.npy", "v/2.bmp", "z.zarr/c/0/0/0"):
        os.utime(tmp_path / "new" / name, (1, 1))
    assert not set(before) & set(stamps("new"))


def test_links_are_followed_but_not_in_circles(tmp_path):
    touch(tmp_path, "source/a/1.npy", "elsewhere/2.npy")
    source = tmp_path / "source"
    for name, target in {"a/up": source, "far": "../elsewhere", "out": "..", "gone": "no"}.items():
        (source / name).symlink_to(target)
    (source / "self.npy").symlink_to("self.npy")
    os.mkfifo(source / "pipe.npy")
    found = problems(volumes(source))
    assert [scan for scan, problem in found.items() if not problem] == ["a/1", "far/2"]
    assert "leads nowhere" in found["gone"]
    assert "leads nowhere" in found["self"]
    assert "not a regular file" in found["pipe"]


def test_an_unreadable_folder_is_a_failed_input(tmp_path, monkeypatch):
    touch(tmp_path, "a.npy", "locked/b.npy")
    scandir = os.scandir

    def refusing(path):  # permissions would not stop a test that runs as root
        if "locked/" in str(path):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    assert "Permission denied" in problems(volumes(tmp_path))["locked"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_a_name_that_is_not_utf8_is_spelt_out_and_still_read(tmp_path, volume, read):
    np.save(tmp_path / os.fsdecode(b"caf\xe9.npy"), volume)
    assert list(problems(volumes(tmp_path))) == ["caf\\xe9"]
    assert np.array_equal(read(tmp_path), volume)


def test_each_print_is_an_input(tmp_path):
    touch(tmp_path, "Live/1_1.PNG", "Live/1_2.wsq", "Live/._1_1.png", "notes.txt")
    listing = find_prints(tmp_path)
    assert list(problems(listing)) == ["Live/1_1", "Live/1_2"]
    assert listing.passed_over == ["Live/._1_1.png", "notes.txt"]


@pytest.mark.parametrize(
    ("source", "cause"),
    [("no", "no such"), ("empty", "it is empty"), ("text", "such as a.txt"), ("store", "a store")],
)
def test_a_source_without_scans_is_refused(tmp_path, source, cause):
    touch(tmp_path, "text/a.txt", "store/fsdist.json")
    (tmp_path / "empty").mkdir()
    with pytest.raises(FsdistError, match=cause):
        find_prints(tmp_path / source)


def test_too_many_inputs_are_refused(tmp_path, monkeypatch):
    touch(tmp_path, "a.png", "b.png")
    monkeypatch.setattr(listing_module, "MAX_INPUTS", 1)
    with pytest.raises(FsdistError, match="in parts"):
        find_prints(tmp_path)


def test_workers_load_no_library_that_their_files_do_not_need():
    heavy = {"pandas", "scipy", "h5py", "tifffile", "pydicom", "zarr"}
    code = "import sys, fsdist.readers.volumes, fsdist.readers.prints; print(*sys.modules)"
    assert not heavy & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def test_files_of_one_size_and_time_that_swap_names_get_new_stamps(tmp_path):
    names = ["a.npy", "b.npy", "v/1.png", "v/2.png"]
    touch(tmp_path, *names)
    for name in names:
        os.utime(tmp_path / name, (1, 1))
    before = volumes(tmp_path).inputs
    for first, second in (names[:2], names[2:]):
        for old, new in ((first, "spare"), (second, first), ("spare", second)):
            (tmp_path / old).rename(tmp_path / new)
    assert all(a.stamp != b.stamp for a, b in zip(before, volumes(tmp_path).inputs, strict=True))


def test_an_input_kept_as_json_tells_whether_its_files_have_changed(tmp_path):
    names = ["a.npy", "v/1.bmp", "v/2.bmp", "z.zarr/zarr.json", "z.zarr/a/zarr.json", "z.zarr/a/0"]
    touch(tmp_path, *names, "v/Thumbs.db")
    inputs = volumes(tmp_path).inputs
    assert [Input.from_json(one.to_json()) for one in inputs] == inputs
    assert [stamp_now(one, FileLayout()) for one in inputs] == [one.stamp for one in inputs]
    for name in ("a.npy", "v/2.bmp", "z.zarr/a/0"):
        os.utime(tmp_path / name, (1, 1))
    assert all(stamp_now(one, FileLayout()) not in (one.stamp, None) for one in inputs)
    shutil.rmtree(tmp_path)
    assert [stamp_now(one, FileLayout()) for one in inputs] == [None] * 3


def test_the_json_of_an_input_never_changes():
    text = '{"scan": "a", "url": "/d.zip/a.npy", "size": 3, "stamp": "3-ff", "archive": "/d.zip"}'
    assert Input("a", "/d.zip/a.npy", 3, "3-ff", archive="/d.zip").to_json() == text


@pytest.mark.parametrize(
    "form", ["capture_{:04}.png", "capture_{:04}.oct.png", "capture_{:04}_preview.jpg"]
)
def test_previews_of_a_vendors_files_are_no_volume(tmp_path, form):
    for number in range(1, 7):
        touch(tmp_path, f"v/capture_{number:04}.oct", "v/" + form.format(number))
        touch(tmp_path, f"w/{number}.png", f"w/{number}.json")
    assert list(problems(volumes(tmp_path))) == ["w"]
    assert list(problems(volumes(tmp_path, bscan_names="cap*"))) == ["v"]


def test_a_first_look_stops_early(tmp_path):
    touch(tmp_path, *(f"{folder}/{number}.npy" for folder in "abcdef" for number in range(5)))
    assert len(find_volumes(tmp_path, FileLayout(), most=8).inputs) == 10


def test_many_inputs_are_sorted_and_kept_in_little_memory():
    def unsorted():
        for n in np.random.default_rng(0).permutation(40_000).tolist():
            yield Input(f"p{n:05}", f"/data/prints/p{n:05}.png", n, f"{n}-{n * 7919}")

    inputs = Inputs(in_order(unsorted()))
    assert [one.size for one in inputs] == list(range(40_000))
    assert (inputs[-1].size, [one.size for one in inputs[250:520:130]]) == (39_999, [250, 380, 510])
    assert len(pickle.dumps(inputs)) < 40 * len(inputs)
