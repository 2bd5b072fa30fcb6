import csv

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from fsdist.errors import FsdistError
from fsdist.profile.scanner import BUILT_IN, PAPER_SHAPE, load_scanner
from fsdist.readers.discovery.listing import find_volumes
from fsdist.readers.volumes import open_volume
from fsdist.simulate.oct.files import write_volumes
from fsdist.simulate.oct.rendering import render
from fsdist.simulate.oct.scene import build_scene
from fsdist.simulate.oct.volume import simulate_volume
from fsdist.variables import RESERVED

IN_AIR, ON_GLASS = BUILT_IN["oct-finger"], BUILT_IN["zjut-eifd"]
DEAD_ZONE = 30
seeds = st.integers(0, 10**6)


def truth_of(seed, defect="none", scanner=IN_AIR, **overrides):
    return build_scene(seed, defect, scanner, PAPER_SHAPE, **overrides).truth


def read_truth(folder):
    with open(folder / "truth.csv", newline="") as file:
        return list(csv.DictReader(file))


@given(seeds, st.integers(1, 19), st.sampled_from([IN_AIR, ON_GLASS]))
def test_voxels_do_not_depend_on_where_the_slabs_are_cut(seed, cut, scanner):
    scene = build_scene(seed, "none", scanner, (20, 30, 200))
    parts = np.concatenate([render(scene, 0, cut), render(scene, cut)])
    np.testing.assert_array_equal(parts, simulate_volume(seed, "none", scanner, (20, 30, 200))[0])


@pytest.mark.parametrize("seed", range(3))
def test_the_layers_lie_where_the_truth_says(seed):
    volume, truth = simulate_volume(seed, shape=(60, 60, 512))

    def mean_around(depth):
        z = np.rint(depth).astype(int)[..., None] + np.arange(-10, 11)
        return np.take_along_axis(volume, z, axis=2).mean(axis=(0, 1))

    assert mean_around(truth.outer_depth).argmax() == 10
    assert abs(np.gradient(mean_around(truth.inner_depth)).argmax() - 10) <= 2


@given(seeds, st.sampled_from(["none", "tremor", "shaken", "pressed"]))
def test_only_a_pressed_finger_enters_the_dead_zone(seed, defect):
    assert (np.nanmin(truth_of(seed, defect).outer_depth) < DEAD_ZONE) == (defect == "pressed")


@given(seeds)
def test_shaking_is_clearly_larger_than_the_ridges_and_a_tremor_is_not(seed):
    shaken, tremor = truth_of(seed, "shaken"), truth_of(seed, "tremor")
    assert np.ptp(shaken.motion_um) > 2 * shaken.traits.ridge_height_um
    assert 20 < np.ptp(tremor.motion_um) < 60
    assert tremor.good
    assert not shaken.good


@given(seeds, st.sampled_from([IN_AIR, ON_GLASS]))
def test_a_lifted_finger_is_gone_and_the_glass_stays(seed, scanner):
    truth = truth_of(seed, "lifted", scanner)
    assert np.isfinite(truth.outer_depth[truth.lift_row - 1]).mean() > 0.3
    assert np.isnan(truth.outer_depth[truth.lift_row + 8 :]).all()
    assert np.isfinite(truth.glass_depth).all() == scanner.cover_glass


def test_a_slip_moves_the_ridges_and_not_the_glass():
    steady, slipped = truth_of(1, "none", ON_GLASS), truth_of(1, "shaken", ON_GLASS)
    largest_step = [np.abs(np.diff(t.ridges, axis=0)).mean(axis=1).max() for t in (steady, slipped)]
    assert largest_step[1] > 3 * largest_step[0]
    assert np.abs(np.diff(slipped.glass_depth, axis=0)).max() < 1


def test_good_scans_have_the_relief_of_the_papers():
    reliefs = []
    y, x = (each.ravel() / 200 for each in np.mgrid[:200:5, :200:5])
    smooth = np.stack([y**i * x**j for i in range(4) for j in range(4 - i)], axis=1)
    for seed in range(20):
        depth = truth_of(seed).outer_depth[::5, ::5].ravel()
        reliefs.append(np.abs(depth - smooth @ np.linalg.lstsq(smooth, depth)[0]).mean())
    assert np.mean(reliefs) == pytest.approx(3.06, abs=0.4)


def test_ridges_can_run_exactly_along_x():
    assert np.ptp(truth_of(0, ridge_angle=0, ridge_bend=0).ridges, axis=1).max() < 1e-3


def test_fakes_lack_the_inner_layer_or_hide_another_print():
    solid, film = truth_of(0, fake="solid"), truth_of(0, fake="film")
    assert np.isnan(solid.inner_depth).all()
    assert not len(solid.glands)
    assert abs(np.corrcoef(film.ridges.ravel(), film.inner_ridges.ravel())[0, 1]) < 0.3


def test_a_defect_that_the_scanner_cannot_have_is_refused():
    with pytest.raises(FsdistError, match="Choose from"):
        simulate_volume(0, "pressed", ON_GLASS)


def test_twelve_files_hold_every_defect_and_read_back_as_their_table_names_them(tmp_path):
    write_volumes(tmp_path, 12, shape=(6, 9, 64), fakes=0.25)
    rows = read_truth(tmp_path)
    defects = [row["true_defect"] for row in rows]
    assert set(defects) == {"none", "tremor", "no_finger", "lifted", "shaken", "pressed"}
    assert defects.count("none") > 6
    assert [row["label"] for row in rows].count("spoof") == 3
    assert set(rows[0]) & RESERVED == {"scan"}

    scanner = load_scanner(tmp_path / "scanner.toml")
    inputs = find_volumes(tmp_path, scanner).inputs
    assert [each.scan for each in inputs] == [row["scan"] for row in rows]
    for each in inputs:
        with open_volume(each, scanner) as volume:
            assert volume.shape == (6, 9, 64)
    assert tifffile.imread(next(tmp_path.rglob("*.tif"))).shape == (6, 64, 9)


@pytest.mark.parametrize(
    "options", [{"count": 0}, {"fakes": 2}, {"seed": -1}, {"shape": (0, 9, 9)}]
)
def test_impossible_options_are_refused(tmp_path, options):
    with pytest.raises(FsdistError, match="A simulation needs"):
        write_volumes(tmp_path, **options)


def test_a_second_simulation_replaces_the_first_but_never_a_users_scans(tmp_path):
    write_volumes(tmp_path / "simulated", 4, shape=(6, 9, 64))
    write_volumes(tmp_path / "simulated", 4, shape=(3, 9, 64))
    assert len(list((tmp_path / "simulated").rglob("*.bmp"))) == 3
    write_volumes(tmp_path / "simulated", 1)
    assert not (tmp_path / "simulated/scanner.toml").exists()
    (tmp_path / "subject-001").mkdir()
    with pytest.raises(FsdistError, match="not from a simulation"):
        write_volumes(tmp_path, 1)


def test_every_kind_of_file_can_be_written_to_s3(s3):
    rows = write_volumes(f"{s3}/scans", 4, shape=(6, 9, 64))
    inputs = find_volumes(f"{s3}/scans", IN_AIR).inputs
    assert [each.scan for each in inputs] == [row["scan"] for row in rows]
    for each in inputs:
        with open_volume(each, IN_AIR) as volume:
            assert next(iter(volume.slabs(6))).shape == (6, 9, 64)


def stripes(period):
    return np.tile(128 + 90 * np.cos(2 * np.pi * np.arange(200) / period), (200, 1))


@pytest.mark.parametrize(("period", "ppi"), [(10, 500), (20, 1000)])
def test_a_print_gives_its_ridges_at_their_true_size(period, ppi):
    _, truth = simulate_volume(0, shape=(20, 127, 128), ridges=stripes(period), ppi=ppi)
    assert np.abs(np.fft.rfft(truth.ridges[10])).argmax() == 5  # 508 µm apart in 2.54 mm
    assert np.ptp(truth.ridges[10]) > 1.8


def test_a_finger_far_out_of_focus_has_no_ridges():
    _, truth = simulate_volume(0, shape=(120, 120, 64), ridge_blur_um=300)
    assert np.abs(truth.ridges[40:80, 40:80]).max() < 0.1


def test_files_take_their_ridges_from_images_and_refuse_other_files(tmp_path):
    Image.fromarray(stripes(10).astype(np.uint8)).save(tmp_path / "print.png")
    for name, prints in (("drawn", ()), ("given", [tmp_path / "print.png"])):
        write_volumes(tmp_path / name, 1, shape=(20, 20, 128), ridges=prints)
    drawn, given = (np.load(path) for path in sorted(tmp_path.glob("*/*/*.npy")))
    assert not np.array_equal(drawn, given)
    with pytest.raises(FsdistError, match=r"truth\.csv is no image"):
        write_volumes(tmp_path / "other", 1, ridges=[tmp_path / "drawn/truth.csv"])
