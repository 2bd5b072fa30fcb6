import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fsdist.analysis.studies.matching import error_against_discard, judge_quality, quality_signs
from fsdist.errors import FsdistError


@pytest.fixture
def scans():
    """Forty fingers scanned twice. `quality` is worst for the first two, and `qs1` is flat."""
    index = pd.Index([f"s{n // 2}/{n % 2}" for n in range(80)], name="scan")
    subjects = [name.partition("/")[0] for name in index]
    columns = {"quality": np.arange(80.0), "qs1": 99.0, "subject": subjects, "finger": "L1"}
    return pd.DataFrame(columns, index=index)


@pytest.fixture
def pairs():
    mated = [(f"s{n}/0", f"s{n}/1", 5 if n < 2 else 80) for n in range(40)]
    others = [(f"s{n}/0", f"s{n + 1}/1", 10 + n % 7) for n in range(39)]
    return pd.DataFrame(mated + others, columns=["probe", "reference", "score"])


def test_a_score_that_finds_the_failures_beats_a_flat_one(scans, pairs):
    study = judge_quality(scans, pairs)
    summary = study.summary.set_index("score")
    assert (study.threshold, study.false_non_match_rate, study.false_match_rate) == (16, 0.05, 0)
    assert summary.loc["quality", "error_at_5%"] == 0
    assert summary.loc["quality", "area"] < 0.2
    assert summary.loc["qs1", "area"] == pytest.approx(1)


@given(st.integers(0, 10**6))
def test_the_curve_is_that_of_discarding_scans_one_level_at_a_time(seed):
    rng = np.random.default_rng(seed)
    quality = rng.integers(0, 6, 20).astype(float)
    ends, errors = rng.integers(0, 20, (30, 2)), rng.random(30) < 0.3
    kept = [(level, (quality[ends] >= level).all(axis=1)) for level in np.unique(quality)]
    plain = [((quality < level).mean(), errors[left].mean()) for level, left in kept if left.any()]
    curve = error_against_discard(quality, ends, errors)
    np.testing.assert_allclose(curve[["discarded", "error"]], plain)


def test_the_png_files_of_extract_stand_for_their_volumes(scans, pairs):
    files = pairs.assign(
        probe="/data/png/outer/" + pairs["probe"] + ".png",
        reference="inner\\" + pairs["reference"] + ".png",
    )
    assert judge_quality(scans, files).summary.equals(judge_quality(scans, pairs).summary)


def test_distances_give_the_same_study_and_are_not_taken_for_similarities(scans, pairs):
    distances = pairs.assign(score=100 - pairs["score"])
    study = judge_quality(scans, distances, distance=True)
    assert study.threshold == 84
    assert study.summary.equals(judge_quality(scans, pairs).summary)
    with pytest.raises(FsdistError, match="--distance"):
        judge_quality(scans, distances)


def test_a_pair_without_a_score_is_an_error_and_an_unknown_scan_is_named(scans, pairs):
    pairs = pairs.astype({"score": float})
    pairs.loc[5, "score"] = np.nan
    pairs.loc[50, "probe"] = "stranger"
    study = judge_quality(scans, pairs)
    assert study.false_non_match_rate == 3 / 40
    assert study.unknown_scans == ["stranger"]


def test_a_mated_column_stands_in_for_the_metadata(scans, pairs):
    bare = scans.drop(columns="finger")
    with pytest.raises(FsdistError, match="column named mated"):
        judge_quality(bare, pairs)
    marked = pairs.assign(mated=["Genuine"] * 40 + ["impostor"] * 39)
    assert judge_quality(bare, marked).mated_pairs == 40


def test_a_store_without_scores_says_what_to_run(scans, pairs):
    with pytest.raises(FsdistError, match="screen"):
        judge_quality(scans[["subject", "finger"]], pairs)


def test_a_finger_needs_no_subject_unless_it_also_goes_with_one(scans, pairs):
    alone = scans.assign(finger=scans["subject"]).drop(columns="subject")
    assert judge_quality(alone, pairs).mated_pairs == 40
    scans.loc[["s0/0", "s0/1", "s1/1"], "subject"] = None
    assert judge_quality(scans, pairs).mated_pairs == 38


def test_a_users_own_numbers_are_rated_and_may_run_the_other_way(scans, pairs):
    scans = scans.assign(blur=-scans["quality"], ppi=np.arange(80))
    assert quality_signs(scans) == {"quality": 1, "qs1": 1, "blur": 1}
    study = judge_quality(scans, pairs, signs=quality_signs(scans, ["quality"], ["blur"]))
    assert study.summary["score"].tolist() == ["quality", "blur"]
    assert study.summary["area"].nunique() == 1
    with pytest.raises(FsdistError, match="no numbers in a column finger"):
        quality_signs(scans, ["finger"])
