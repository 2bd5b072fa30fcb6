import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fsdist
from fsdist.errors import ScanError
from fsdist.oct.quality.verdict import EVIDENCE, LIMITS, judge
from fsdist.profile.scanner import BUILT_IN
from fsdist.profile.thresholds import Thresholds
from fsdist.variables.defects import PASS_MARK
from fsdist.variables.screening import VARIABLES
from testbed import captures, phantoms, real_volumes
from tests.oct.evidence import GOOD_EVIDENCE as STEADY

PAPER, ZJUT = BUILT_IN["oct-finger"], BUILT_IN["zjut-eifd"]
GLASS = PAPER.model_copy(update={"cover_glass": True})
DEFECTS = ("none", *phantoms.DEFECTS)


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
    volume, truth = fsdist.simulate_volume(
        2, "shaken", shaking="smooth", ridge_angle=1.2, ridge_bend=0
    )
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
    assert found.skin_share == pytest.approx(0.38, abs=0.09)


def test_a_slow_slide_on_glass_is_shaken():
    volume, _ = fsdist.simulate_volume(0, "none", ZJUT, (200, 400, 300), ridge_angle=1.2, contact=1)
    assert fsdist.assess(volume, ZJUT).defect == "none"
    slid = [np.roll(bscan, 2 * np.clip(y - 90, 0, 30), axis=0) for y, bscan in enumerate(volume)]
    assert fsdist.assess(np.stack(slid), ZJUT).defect == "shaken"


@pytest.mark.parametrize(("defect", "level"), [("pressed", 0), ("none", 120), ("no_finger", 120)])
def test_a_dead_zone_that_is_blank_or_noisy_changes_no_verdict(defect, level):
    volume, _ = phantoms.phantom(3, defect)
    volume[..., :30] = np.random.default_rng(0).integers(0, 2 * level + 1, (200, 200, 30))
    assert fsdist.assess(volume).defect == defect


def test_one_blank_bscan_is_no_defect():
    volume, _ = fsdist.simulate_volume(0, scanner=GLASS)
    volume[77], volume[120] = 0, 255
    found = fsdist.assess(volume, GLASS)
    assert found.defect == "none"
    assert found.blank_bscans == 2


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
    assert not found.accepted
    assert not found.usable_area_mm2 > 0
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


@pytest.mark.parametrize("name", [*LIMITS, "max_tremor_um"])
def test_quality_falls_as_evidence_worsens_and_passes_just_when_accepted(name):
    worse = np.geomspace(0.001, 9000, 200)[:: -1 if name.startswith("min") else 1]
    evidence = {key: np.full(200, value) for key, value in STEADY.items()}
    verdict = judge(evidence | {name[4:]: worse}, Thresholds())
    assert np.all(np.diff(verdict["quality"]) <= 1e-9) or "period" in name or "unbroken" in name
    assert np.array_equal(verdict["accepted"], verdict["quality"] >= PASS_MARK)


@given(st.dictionaries(st.sampled_from(EVIDENCE), st.floats(-1, 1) | st.floats(0, 999), max_size=4))
def test_a_scan_is_accepted_just_when_its_defect_says_so(changes):
    signed = ("depth_order", "grey_skew", "clearance_um")
    changes = {name: value if name in signed else abs(value) for name, value in changes.items()}
    verdict = judge(STEADY | changes, Thresholds())
    assert verdict["accepted"] == (verdict["defect"].item() in ("none", "tremor"))


def test_a_jump_is_forgiven_only_where_enough_is_left_for_a_matcher():
    verdict = judge(
        {name: [value] * 2 for name, value in STEADY.items()}
        | {"slip_um": [400, 400], "unbroken_area_mm2": [12, 110]},
        Thresholds(),
    )
    assert verdict["defect"].tolist() == ["shaken", "tremor"]


@pytest.mark.parametrize(("seed", "kind"), list(enumerate(captures.UNUSABLE)))
def test_an_unusable_capture_is_rejected_with_its_cause(seed, kind):
    found = fsdist.assess(*captures.unusable(kind, seed))
    assert found.defect.item() in captures.UNUSABLE[kind][1]


def test_worn_skin_is_accepted_on_its_inner_print():
    found = fsdist.assess(fsdist.simulate_volume(0, wear=1)[0])
    assert found.accepted
    assert found.outer_clarity < 0.15 < 0.4 < found.inner_clarity


def test_a_clear_whole_print_outranks_a_faint_one_and_a_partial_one():
    clear, faint = (fsdist.simulate_volume(0, ridge_blur_um=um)[0] for um in (0, 140))
    partial = clear.copy()
    partial[:, 90:] = fsdist.simulate_volume(0, "no_finger")[0][:, 90:]
    best, *others = map(fsdist.assess, (clear, faint, partial))
    assert all(other.quality < best.quality - 5 for other in others)
    assert others[1].usable_area_mm2 == pytest.approx(0.45 * 16, abs=1)


@pytest.mark.parametrize("period_um", [200, 350, 480, 650, 1100])
def test_the_ridges_period_is_measured_even_where_it_is_no_humans(period_um):
    volume, _ = fsdist.simulate_volume(0, ridge_period_um=period_um, ridge_bend=0, ridge_angle=1)
    found = fsdist.assess(volume)
    assert found.ridge_period_um == pytest.approx(period_um, rel=0.08)
    assert found.defect == ("none" if 300 < period_um < 800 else "wrong_voxel_size")


def test_real_ridges_are_accepted(real_data):
    for seed, (image, ppi) in enumerate(captures.real_prints(real_data, held_out=False)[::20]):
        assert fsdist.assess(fsdist.simulate_volume(seed, ridges=image, ppi=ppi)[0]).accepted


def test_real_scans_of_other_things_have_no_usable_area(real_data):
    for capture in captures.not_fingers(real_data):
        found = fsdist.assess(*capture)
        assert found.usable_area_mm2 == 0
