import json
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fsdist
from fsdist.analysis.calibration.thresholds import calibrate_table
from fsdist.analysis.studies.volumes import detection_curves
from fsdist.errors import FsdistError
from fsdist.oct.quality.verdict import judge
from fsdist.profile.thresholds import Thresholds
from fsdist.store.views.table import read_table
from tests.oct.evidence import GOOD_EVIDENCE
from tests.scans import SHAPE, screened

DEFECTS = ["none"] * 8 + ["tremor"] * 5 + ["lifted"]


@pytest.fixture(scope="module")
def store(tmp_path_factory, client):
    """A user to whom a tremor is bad, and a store whose voxels are gone."""
    folder = tmp_path_factory.mktemp("marked")
    (folder / "source").mkdir()
    for seed, defect in enumerate(DEFECTS):
        volume, _ = fsdist.simulate_volume(seed, defect, shape=SHAPE)
        np.save(folder / f"source/v{seed:02}.npy", volume)
    scans = screened(folder / "source", folder / "store", client=client).index
    marks = ["Good" if defect == "none" else "bad" for defect in DEFECTS]
    pd.DataFrame({"scan": scans, "mark": marks}).to_csv(folder / "marks.csv", index=False)
    fsdist.annotate(folder / "store", folder / "marks.csv")
    for shard in (folder / "store").glob("volumes/*/c.0.0.0"):
        shard.write_bytes(b"")
    return folder / "store"


def evidence(motion_um):
    return pd.DataFrame(GOOD_EVIDENCE | {"motion_um": motion_um})


@given(st.integers(0, 1000), st.sampled_from([0, 0.02, 0.1]), st.sampled_from([3, 40]))
def test_the_thresholds_keep_to_the_rate_and_catch_what_one_cut_can(seed, rate, usual_um):
    good = np.arange(150) < 100
    motion = usual_um * np.random.default_rng(seed).lognormal(np.where(good, 0, 1), 0.4)
    found = calibrate_table(evidence(motion), good, Thresholds(), rate)
    accepted = judge(evidence(motion), Thresholds(**found.thresholds))["accepted"]
    best_cut = np.sort(motion[good])[-1 - int(100 * rate)]
    assert (~accepted[good]).mean() <= rate
    assert accepted[~good].sum() <= (motion[~good] <= best_cut + 0.002).sum()
    assert found.thresholds["min_clearance_um"] == Thresholds().min_clearance_um


def test_a_limit_that_rejects_for_nothing_gives_up_its_share_of_the_rate():
    good = np.arange(120) < 100
    scans = evidence(np.concatenate([np.full(98, 2), [9, 9], np.full(20, 8)]))
    scans.loc[:1, "slip_um"] = 90
    limits = Thresholds(**calibrate_table(scans, good, Thresholds(), 0.02).thresholds)
    assert limits.max_slip_um > 90
    assert not judge(scans, limits)["accepted"][~good].any()


def test_labels_that_mean_nothing_do_not_look_good_in_cross_validation():
    rng = np.random.default_rng(0)
    found = calibrate_table(
        evidence(rng.uniform(1, 9, 400)), rng.random(400) < 0.7, Thresholds(), 0.05
    )
    assert found.errors.bad_accepted.low < found.errors.bad_accepted.value
    assert found.errors.bad_accepted.value > 0.85


def test_a_calibrated_profile_changes_the_verdicts_without_the_voxels(store, tmp_path, client):
    copy = shutil.copytree(store, tmp_path / "store")
    found = fsdist.calibrate(copy, tmp_path / "mine.toml", labels="mark")
    assert found.errors.bad_accepted.value < found.earlier_errors.bad_accepted.value == 5 / 6
    fsdist.screen(copy, scanner=tmp_path / "mine.toml", client=client)
    assert read_table(copy)["accepted"].tolist() == [defect == "none" for defect in DEFECTS]


def test_the_command_takes_a_table_of_marks(store, tmp_path, fsdist_command):
    marks = tmp_path / "marks.csv"
    marks.write_text((store.parent / "marks.csv").read_text() + "stranger,bad\n")
    done = fsdist_command("calibrate", store, tmp_path / "p.toml", "--marks", marks, "--json")
    assert json.loads(done.stdout)["errors"]["good_rejected"]["n"] == 8
    assert "stranger" in done.stderr


def test_another_file_is_not_overwritten(store, tmp_path):
    (tmp_path / "notes.toml").write_text("mine = 1")
    with pytest.raises(FsdistError, match="Name a new file"):
        fsdist.calibrate(store, tmp_path / "notes.toml")
    assert (tmp_path / "notes.toml").read_text() == "mine = 1"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": "grade"}, "no column named grade"),
        ({"labels": "shape"}, "must be good or bad"),
        ({"where": "defect = 'none'"}, "Both good and bad"),
        ({"false_rejection": 3}, "share from 0 to 1"),
    ],
)
def test_unusable_labels_are_explained(store, tmp_path, options, message):
    with pytest.raises(FsdistError, match=message):
        fsdist.calibrate(store, tmp_path / "p.toml", **options)


def test_added_shaking_lowers_qs1(store):
    study = fsdist.study_shaking(store)
    assert study.table["qs1"].iloc[0] > 99
    assert study.summary["correlation"][0] < -0.85


def test_the_histogram_of_d_outer_counts_the_accepted_scans(store):
    study = fsdist.study_d_outer(store)
    assert study.table["scans"].sum() == study.summary["n"][0] == 13
    assert 2 < study.summary["mean"][0] < 5


def test_quality_finds_the_scans_marked_bad(store):
    assert fsdist.study_detection(store).summary.set_index("score").loc["quality", "area"] == 1


def test_a_detection_curve_keeps_ties_together_and_ranks_no_score_worst():
    scores = [np.nan, 10, 50, 50, 90]
    scans = pd.DataFrame(dict.fromkeys(("quality", "qs1", "qs2", "d_outer"), scores))
    table = detection_curves(scans, np.array([False, False, False, True, True])).table
    curve = table[table["score"] == "qs1"]
    assert curve["good_rejected"].tolist() == [0, 0, 0.5, 1]
    assert curve["bad_found"].tolist() == pytest.approx([1 / 3, 2 / 3, 1, 1])


def test_a_limit_of_a_pair_moves_only_where_its_partner_lets_it_reject():
    good = np.arange(120) < 100
    scans = evidence(np.full(120, 2.0))
    scans["usable_share"], scans["usable_area_mm2"] = (
        np.where(good, 0.9, 0.5),
        np.where(good, 14, 8),
    )
    limits = Thresholds(**calibrate_table(scans, good, Thresholds(), 0).thresholds)
    assert 0.5 < limits.min_usable_share < 0.9
    assert np.array_equal(judge(scans, limits)["accepted"], good)


def test_results_of_the_first_release_are_named_as_such(released):
    with pytest.raises(FsdistError, match=r"screened by fsdist 0\.1.*`screen` again"):
        fsdist.calibrate(released / "oct", released / "mine.toml")
    assert "screened by fsdist 0.1" in fsdist.study_d_outer(released / "oct").notes[0]
