import numpy as np
import pandas as pd
import pytest

from fsdist.analysis.evaluation import evaluate_table
from fsdist.errors import FsdistError


def results(**columns):
    return pd.DataFrame(
        {
            "status": "ok",
            "label": ["live"] * 3 + ["spoof"] * 3,
            "liveness": [90, 80, 20, 10, 30, 70.0],
            "trained_on": False,
        }
        | columns,
        index=list("abcdef"),
    )


def test_a_failure_is_no_answer_but_a_waiting_scan_is_left_out():
    table = results(
        liveness=[90, np.nan, np.nan, 10, 30, 70], status=["ok", "failed", "pending"] + ["ok"] * 3
    )
    evaluation = evaluate_table(table)
    assert (evaluation.rates.no_answer.value, evaluation.rates.accuracy.value) == (0.2, 0.75)
    assert sum(evaluation.left_out.values()) == 1


def test_by_splits_the_rates_and_keeps_scans_without_a_value():
    by = evaluate_table(results(day=[10, 10, 2, 2, np.nan, np.nan]), by="day").by
    assert [(day, rates.accuracy.value) for day, rates in by.items()] == [
        ("2", 0.5),
        ("10", 1),
        ("(missing)", 0.5),
    ]


def test_a_touch_counts_once_and_not_at_all_if_a_frame_was_trained_on():
    table = results(
        touch=list("xxyzzw"),
        touch_liveness=[95, 95, np.nan, 5, 5, np.nan],
        trained_on=[False] * 4 + [True, False],
    )
    assert evaluate_table(table).touches.accuracy[::3] == (pytest.approx(1 / 3), 3)


def test_shared_subjects_and_pooled_sensors_are_pointed_out():
    table = results(subject=list("112233"), sensor=list("xyxyxy"), trained_on=[True] + [False] * 5)
    pooled, shared = evaluate_table(table).notes
    assert "2 sensors" in pooled
    assert "restart" in shared


@pytest.mark.parametrize(
    ("columns", "by", "cause"),
    [
        ({"liveness": np.nan}, None, "fsdist detect"),
        ({"trained_on": True}, None, "6 that the model was trained on"),
        ({"label": None}, None, "6 with no label"),
        ({}, "colour", "no column colour"),
    ],
)
def test_what_cannot_be_evaluated_is_refused_with_the_cause(columns, by, cause):
    with pytest.raises(FsdistError, match=cause):
        evaluate_table(results(**columns), by)
