import json
import shutil

import numpy as np
import pytest
import scipy.io
import tifffile
from PIL import Image

import fsdist
from fsdist.errors import FsdistError
from fsdist.profile.scanner import BUILT_IN, load_scanner
from testbed.misread import WAYS, layers_of, right_share, save_misread

IN_AIR, ON_GLASS = BUILT_IN["oct-finger"], BUILT_IN["zjut-eifd"]


@pytest.fixture(scope="module")
def finger():
    return fsdist.simulate_volume(3, shape=(60, 150, 512))[0]


@pytest.fixture
def saved(tmp_path):
    def saved(volume, name="scan.npy"):
        np.save(tmp_path / name, volume)
        return tmp_path / name

    return saved


@pytest.mark.parametrize(("axes", "flip", "invert"), WAYS[::5])
def test_any_layout_is_set_right(tmp_path, finger, axes, flip, invert):
    path = tmp_path / "scan.npy"
    save_misread(path, finger, axes, flip, invert)
    found = fsdist.inspect(path)
    assert (found.scanner.flip, found.scanner.invert) == (("z",) * flip, invert)
    assert (
        right_share(path, found.scanner, axes, layers_of(finger, IN_AIR), IN_AIR.voxel_um.z) > 0.9
    )
    assert (found.scanner.cover_glass, found.doubts) == (False, [])
    assert 0.7 < found.scanner.voxel_um.x / 20 < 1.4


def test_a_glass_is_seen_in_linear_floats(saved):
    volume, _ = fsdist.simulate_volume(4, scanner=ON_GLASS, shape=(24, 300, 300))
    found = fsdist.inspect(saved(10 ** (volume / np.float32(60))))
    assert found.scanner.cover_glass
    assert "linear" in found.facts["grey scale"]


def test_the_draft_is_a_profile_with_its_guesses_marked(tmp_path, finger):
    scipy.io.savemat(tmp_path / "scan.mat", {"oct": finger.T})
    outputs = {"profile": tmp_path / "a.toml", "picture": tmp_path / "a.png"}
    for _ in range(2):  # a draft may replace a draft
        found = fsdist.inspect(tmp_path / "scan.mat", **outputs)
    assert load_scanner(tmp_path / "a.toml").model_dump() == found.scanner.model_dump()
    assert found.scanner.axes == "zxy"
    assert (tmp_path / "a.toml").read_text("utf-8").count("# GUESS") == len(found.guesses) == 2
    assert Image.open(tmp_path / "a.png").width > 500
    (tmp_path / "a.toml").write_text("mine")
    with pytest.raises(FsdistError, match="was not made by fsdist"):
        fsdist.inspect(tmp_path / "scan.mat", **outputs)


def test_a_header_gives_the_voxel_size_unless_the_profile_does(tmp_path, finger):
    sizes = {"PhysicalSizeZ": 21, "PhysicalSizeX": 21, "PhysicalSizeY": 5, "axes": "ZYX"}
    tifffile.imwrite(tmp_path / "a.ome.tif", finger.swapaxes(1, 2), metadata=sizes)
    found = fsdist.inspect(tmp_path)
    assert (found.scanner.voxel_um.sizes, found.guesses) == ((21, 21, 5), {})
    found = fsdist.inspect(tmp_path, scanner="oct-finger")
    assert (found.scanner.voxel_um, found.corrections) == (IN_AIR.voxel_um, [])
    assert "21 x 21 x 5 µm along (y, x, z), and the profile 20 x 20 x 4.883" in found.notes[0]


def test_a_profile_is_corrected_in_place_and_keeps_the_rest(tmp_path, finger):
    finger.T[::-1].tofile(tmp_path / "scan.raw")
    profile = tmp_path / "mine.toml"
    profile.write_text(
        "voxel_um = { y = 7, x = 7, z = 4.9 }\ncover_glass = true\ninvert = true\n"
        'shape = [512, 150, 60]\nraw = { dtype = "uint8" }\n[thresholds]\nmax_motion_um = 15\n'
    )
    found = fsdist.inspect(tmp_path, scanner=profile, profile=profile)
    mended = load_scanner(profile)
    assert (mended.axes, mended.shape) == ("zxy", finger.shape)
    assert (mended.flip, mended.invert, mended.cover_glass) == (("z",), False, False)
    assert (mended.voxel_um.z, mended.thresholds.max_motion_um) == (4.9, 15)
    assert 14 < mended.voxel_um.x < 28
    assert "x = 7 µm puts the ridges" in found.doubts[0]


@pytest.mark.parametrize("name", ["one.png", "one.tif", "one.npy"])
def test_one_bscan_will_do(tmp_path, finger, name):
    on_its_side = 255 - finger[0, :, ::-1]
    if name.endswith("npy"):
        np.save(tmp_path / name, on_its_side)
    else:
        Image.fromarray(on_its_side).save(tmp_path / name)
    found = fsdist.inspect(tmp_path / name)
    assert found.facts["shape"].startswith("1 x 150 x 512")
    assert (found.scanner.flip, found.scanner.invert, found.notes) == (("z",), True, [])


@pytest.mark.parametrize("kind", ["noise", "flat", "nan", "no_finger", "tiny"])
def test_without_skin_it_is_unsure_and_changes_nothing(tmp_path, saved, kind):
    volumes = {
        "noise": lambda: np.random.default_rng(0).integers(0, 256, (9, 90, 200), np.uint8),
        "flat": lambda: np.ones((9, 90, 200), np.uint16),
        "nan": lambda: np.full((9, 90, 200), np.nan, np.float32),
        "no_finger": lambda: fsdist.simulate_volume(1, "no_finger", shape=(9, 90, 512))[0],
        "tiny": lambda: np.arange(8).reshape(2, 2, 2),
    }
    found = fsdist.inspect(saved(volumes[kind]()), scanner=IN_AIR, picture=tmp_path / "a.png")
    assert "No skin was found" in found.doubts[0]
    assert not found.corrections


def test_bad_and_empty_scans_do_not_outvote_a_finger(tmp_path, saved, finger):
    (tmp_path / "db").mkdir()
    (tmp_path / "db/a.npy").write_bytes(b"\x93NUMPY")
    saved(fsdist.simulate_volume(1, "no_finger", shape=(9, 90, 512))[0], "db/b.npy")
    saved(finger, "db/c.npy")
    found = fsdist.inspect(shutil.make_archive(tmp_path / "db", "gztar", tmp_path / "db"))
    assert (found.scans, found.scanner.flip, found.doubts) == (["b", "c"], (), [])
    assert "a.npy: it is damaged" in found.notes[0]
    with pytest.raises(FsdistError, match=r"a\.npy: it is damaged"):
        fsdist.inspect(tmp_path / "db/a.npy")


def test_the_command_prints_what_it_found(fsdist_command, saved, finger):
    printed = fsdist_command("inspect", saved(finger), "--json")
    assert json.loads(printed.stdout)["facts"]["polarity"] == "tissue is bright"


def test_real_scans_get_their_scanners_facts(real_data):
    found = fsdist.inspect(real_data / "oct/scans", scanner="zjut-eifd")
    assert (found.corrections, found.doubts) == ([], [])
    for image in (real_data / "oct/in-air").glob("*.png"):
        drafted = fsdist.inspect(image).scanner
        assert (drafted.axes, drafted.flip, drafted.invert) == (None, (), False)
        assert not drafted.cover_glass
