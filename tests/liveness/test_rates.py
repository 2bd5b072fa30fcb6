import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from fsdist.liveness.intervals import share
from fsdist.liveness.rates import error_rates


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
    for rate in [*rates.pop("apcer_by_material").values(), *rates.values()]:
        assert 0 <= rate.low <= rate.value <= rate.high <= 1 if rate.n else np.isnan(rate.value)
