import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from fsdist.liveness.comparison import paired_test
from fsdist.liveness.intervals import share
from fsdist.liveness.rates import curve_of, error_rates, were_seen


def test_rates_match_a_count_by_hand():
    liveness = np.array([90, 80, 70, 40, np.nan, 60, 10, 20, 30, 5])
    materials = pd.Series([None] * 5 + ["latex"] * 2 + ["wax"] * 3)
    rates = error_rates(np.arange(10) < 5, liveness, materials=materials)
    assert rates.accuracy.value == pytest.approx(7 / 9)
    assert (rates.ferrlive.value, rates.bpcer.value, rates.ferrfake.value) == (0.25, 0.25, 0.2)
    assert {name: rate.value for name, rate in rates.apcer_by_material.items()} == {
        "latex": 0.5,
        "wax": 0,
    }
    assert (rates.apcer.value, rates.bpcer20.value, rates.no_answer.value) == (0.5, 0.25, 0.1)
    assert rates.eer.value == pytest.approx(0.2)
    assert (rates.ace.value, rates.apcer_at_bpcer.value) == (0.225, 0.5)
    assert (rates.apnrr.value, rates.bpnrr.value) == (0, 0.2)
    assert "APCER, worst (latex)" in rates.titled()


def test_bpcer20_lets_one_spoof_in_twenty_pass():
    liveness = np.r_[np.arange(10) + 17.5, np.arange(1, 21)]
    assert error_rates(np.arange(30) < 10, liveness).bpcer20.value == 0.2


def test_the_equal_error_rate_of_two_normals_is_known():
    live = np.arange(4000) < 2000
    eer = error_rates(live, 50 + np.random.default_rng(0).normal(size=4000) + 2 * live).eer
    assert eer.low < 0.1587 < eer.high < eer.low + 0.04


def test_one_score_for_all_is_chance():
    assert error_rates(np.arange(10) < 5, np.full(10, 50.0)).eer.value == 0.5


def test_a_rate_without_scans_is_missing_not_zero():
    rates = error_rates(np.ones(3, bool), np.array([90.0, 80, 10]))
    assert np.isnan(
        [rates.ferrfake.value, rates.apcer.value, rates.eer.value, rates.bpcer20.value]
    ).all()


@pytest.mark.parametrize("hits", [0, 3, 50])
def test_independent_scans_get_wilsons_interval(hits):
    expected = binomtest(hits, 50).proportion_ci(method="wilson")
    assert share(np.arange(50) < hits)[1:3] == pytest.approx(tuple(expected), abs=1e-6)


def test_errors_of_one_finger_widen_the_interval():
    errors = np.arange(100) < 10
    assert share(errors, np.arange(100) // 10).high > 2 * share(errors, np.arange(100) % 10).high


@pytest.mark.filterwarnings("error")
@given(
    st.lists(
        st.tuples(st.booleans(), st.floats(0, 100) | st.just(np.nan), st.integers(0, 4)), min_size=1
    )
)
def test_every_rate_lies_within_its_interval(rows):
    rates = vars(error_rates(*map(np.array, zip(*rows, strict=True))))
    del rates["fixed_bpcer"]
    for rate in [*rates.pop("apcer_by_material").values(), *rates.values()]:
        assert 0 <= rate.low <= rate.value <= rate.high <= 1 if rate.n else np.isnan(rate.value)


@pytest.mark.parametrize(("bpcer", "apcer"), [(0.05, 0.5), (0.1, 0.4), (0.35, 0.2)])
def test_apcer_is_given_at_the_strictest_threshold_that_keeps_the_bpcer(bpcer, apcer):
    liveness = np.r_[np.arange(10) + 4.5, np.arange(10)]
    rates = error_rates(np.arange(20) < 10, liveness, fixed_bpcer=bpcer)
    assert rates.apcer_at_bpcer.value == pytest.approx(apcer)


def test_a_material_is_unseen_only_if_training_recorded_all_of_its_own():
    materials = pd.Series(["Latex", "wax", "wax", None, "late"])
    listed = pd.Series(["glue, latex", "latex", "(not recorded), latex", "latex", "latex"])
    np.testing.assert_array_equal(were_seen(materials, listed), [1, 0, np.nan, np.nan, 0])


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 9))))
def test_each_point_of_a_curve_is_what_its_threshold_gives(rows):
    live, scores = map(np.array, zip((True, 5.0), (False, 4.0), *rows, strict=True))
    curve = curve_of(live, scores)
    assert (curve.apcer[0], curve.bpcer[0], curve.apcer[-1], curve.bpcer[-1]) == (1, 0, 0, 1)
    for threshold, apcer, bpcer in zip(*curve, strict=True):
        assert apcer == pytest.approx((scores[~live] > threshold).mean())
        assert bpcer == pytest.approx((scores[live] <= threshold).mean())


def test_the_paired_test_of_independent_scans_is_mcnemars():
    scans = np.arange(40)
    found = paired_test(scans % 2 == 0, scans < 12, (scans >= 9) & (scans < 14), scans)
    assert found.difference == pytest.approx(7 / 40)
    assert found.p == pytest.approx(binomtest(2, 11).pvalue, abs=0.005)


def test_many_errors_of_one_subject_prove_nothing():
    scans = np.arange(400)
    live, never = scans % 2 == 0, scans < 0
    one = paired_test(live, scans < 20, never, scans // 20)
    everyone = paired_test(live, scans % 21 == 0, never, scans // 20)
    assert (one.p, one.low <= 0) == (1, True)
    assert everyone.p < 0.001 < everyone.low
