import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fsdist
from fsdist.errors import ScanError
from fsdist.oct.quality.verdict import EVIDENCE, PASS_MARK, judge
from fsdist.profile.scanner import BUILT_IN
from fsdist.profile.thresholds import Thresholds
from fsdist.variables.screening import VARIABLES
from testbed import phantoms, real_volumes

PAPER, ZJUT = BUILT_IN["oct-finger"], BUILT_IN["zjut-eifd"]
GLASS = PAPER.model_copy(update={"cover_glass": True})
DEFECTS = ("none", *phantoms.DEFECTS)
STEADY = dict(zip(EVIDENCE, (4, 1, 0, 2, np.nan, np.nan, 300, 1), strict=True))


@pytest.mark.parametrize("defect", [*DEFECTS, "too_small"])
@pytest.mark.parametrize("scanner", [PAPER, GLASS], ids=["in air", "on glass"])
def test_each_defect_is_named(scanner, defect):
    found = fsdist.assess(fsdist.simulate_volume(7, defect, scanner)[0], scanner)
    assert found.defect == defect
    assert found.accepted == (defect in ("none", "tremor"))


@pytest.mark.parametrize("defect", DEFECTS)
def test_each_defect_is_named_in_another_model_of_a_scan(defect):
    assert fsdist.assess(phantoms.phantom(4, defect)[0]).defect == defect


@pytest.mark.parametrize("defect", real_volumes.DEFECTS)
def test_each_defect_is_named_in_real_texture(real_data, defect):
    volume = real_volumes.real_volume(real_data, 3, defect, columns=300)
    assert fsdist.assess(volume, ZJUT).defect == defect.removesuffix("_along_z")


@pytest.mark.parametrize("tremor_hz", [0, 9])
@pytest.mark.parametrize("defect", ["none", "tremor"])
def test_high_ridges_along_x_are_no_tremor_and_hide_none(defect, tremor_hz):
    ridges = {"ridge_angle": 0, "ridge_bend": 0, "ridge_height_um": 80}
    volume, _ = fsdist.simulate_volume(1, defect, tremor_um=14.6, tremor_hz=tremor_hz, **ridges)
    assert fsdist.assess(volume).defect == defect


def test_the_motion_is_measured_in_micrometres():
    volume, truth = fsdist.simulate_volume(2, "shaken", ridge_angle=1.2, ridge_bend=0)
    found = fsdist.assess(volume)
    moved = truth.motion_um[:198].reshape(-1, 3).mean(axis=1)
    moved -= np.polynomial.Polynomial.fit(found.y, moved, 2)(found.y.values)
    assert np.abs(found.motion - moved).mean() < 0.1 * moved.std()


def test_the_row_where_the_finger_left_is_given():
    volume, truth = fsdist.simulate_volume(2, "lifted")
    assert abs(fsdist.assess(volume).lift_row - truth.lift_row) <= 9  # it takes up to 8 to leave


def test_a_finger_that_speeds_away_in_view_is_lifted():
    volume, _ = phantoms.phantom(0)
    air = volume[:, :, 10:40].repeat(10, axis=2)
    for y in range(160, 200):
        away = 7 * (y - 159)
        volume[y] = np.concatenate([air[y, :, :away], volume[y, :, :-away]], axis=1)
    found = fsdist.assess(volume)
    assert found.defect == "lifted"
    assert abs(found.lift_row - 160) <= 6


def test_partial_contact_on_glass_is_no_defect():
    finger, glass = (fsdist.simulate_volume(4, each, GLASS)[0] for each in ("none", "no_finger"))
    y, x = np.ogrid[-100:100, -100:100]
    found = fsdist.assess(np.where((np.hypot(y / 80, x / 60) < 1)[..., None], finger, glass), GLASS)
    assert found.defect == "none"
    assert found.skin_share == pytest.approx(0.38, abs=0.06)


def test_a_slow_slide_on_glass_is_shaken():
    volume, _ = fsdist.simulate_volume(0, "none", ZJUT, (200, 400, 300), ridge_angle=1.2, contact=1)
    assert fsdist.assess(volume, ZJUT).defect == "none"
    slid = [np.roll(bscan, 2 * np.clip(y - 90, 0, 30), axis=0) for y, bscan in enumerate(volume)]
    assert fsdist.assess(np.stack(slid), ZJUT).slide_um > ZJUT.thresholds.max_slide_um


@pytest.mark.parametrize(("defect", "level"), [("pressed", 0), ("none", 120), ("no_finger", 120)])
def test_a_dead_zone_that_is_blank_or_noisy_changes_no_verdict(defect, level):
    volume, _ = phantoms.phantom(3, defect)
    volume[..., :30] = np.random.default_rng(0).integers(0, 2 * level + 1, (200, 200, 30))
    assert fsdist.assess(volume).defect == defect


def test_one_blank_bscan_is_no_defect():
    volume, _ = fsdist.simulate_volume(0, scanner=GLASS)
    volume[77], volume[120] = 0, 255
    assert fsdist.assess(volume, GLASS).defect == "none"


@pytest.mark.parametrize("defect", ["none", "no_finger", "pressed"])
def test_every_type_and_memory_order_gets_the_same_verdict(defect):
    volume, _ = fsdist.simulate_volume(3, defect, shape=(90, 90, 300))
    decibels = volume / np.float32(4) - 80
    decibels[::7, ::5, ::11] = np.nan
    for copy in (volume.astype("u2") * 16, decibels, np.asfortranarray(volume)):
        assert fsdist.assess(copy, PAPER).defect == defect


@given(st.tuples(st.integers(0, 70), st.integers(0, 70), st.integers(0, 90)), st.booleans())
def test_noise_of_any_shape_is_not_accepted(shape, glass):
    volume = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    found = fsdist.assess(volume, GLASS if glass else PAPER)
    assert found.defect.item() in ("too_small", "no_finger")
    assert found.outer_depth.shape == (shape[0] // 3, shape[1] // 3)


@pytest.mark.parametrize("level", [0, 255, np.nan])
def test_a_constant_volume_has_no_finger(level):
    assert fsdist.assess(np.full((60, 60, 100), level), PAPER).defect == "no_finger"


def test_the_dataset_holds_each_described_variable_on_the_columns_centres():
    found = fsdist.assess(fsdist.simulate_volume(0)[0])
    assert set(found) == {variable.name for variable in VARIABLES}
    assert found.x.values.tolist() == list(range(1, 198, 3))
    assert found.outer_depth.attrs["units"] == "voxel"


def test_only_the_papers_shape_has_a_default_scanner():
    with pytest.raises(ScanError, match="Name a profile"):
        fsdist.assess(np.zeros((9, 9, 64), np.uint8))
    with pytest.raises(ScanError, match="three axes"):
        fsdist.assess(np.zeros((9, 64), np.uint8), PAPER)


def test_the_first_defect_that_applies_is_named():
    worse = {"tremor_um": 9, "clearance_um": -5, "motion_um": 50, "skin_loss": 1, "skin_share": 0}
    evidence, named = dict(STEADY), []
    for name, value in {**worse, "field_mm": 0.1}.items():
        evidence[name] = value
        named.append(judge(evidence, Thresholds())["defect"].item())
    assert named == ["tremor", "pressed", "shaken", "lifted", "no_finger", "too_small"]


def test_a_scan_without_evidence_is_not_judged():
    verdict = judge({name: [STEADY[name], np.nan] for name in EVIDENCE}, Thresholds())
    assert verdict["accepted"].tolist() == [True, False]
    assert verdict["defect"].tolist() == ["none", ""]
    assert np.isnan(verdict["quality"][1])


def test_skin_too_short_to_show_motion_is_not_accepted():
    verdict = judge(STEADY | {"motion_um": np.nan, "tremor_um": np.nan}, Thresholds())
    assert not verdict["accepted"]


@given(st.sampled_from(["motion_um", "slip_um", "tremor_um", "skin_loss"]))
def test_quality_falls_as_evidence_grows_and_passes_when_accepted(name):
    evidence = {key: np.full(200, value, float) for key, value in STEADY.items()}
    verdict = judge(evidence | {name: np.geomspace(0.01, 900, 200)}, Thresholds())
    assert (np.diff(verdict["quality"]) <= 0).all()
    assert np.array_equal(verdict["accepted"], verdict["quality"] >= PASS_MARK)
