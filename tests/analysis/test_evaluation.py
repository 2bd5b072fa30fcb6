import numpy as np
import pandas as pd
import pytest

from fsdist.analysis.det_plot import write_det_plot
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


def test_each_material_is_rated_against_all_live_scans():
    table = results(material=[None] * 3 + ["latex", None, "wax"])
    evaluation = evaluate_table(table, by="material")
    assert {name: (r.bpcer.n, r.apcer.value) for name, r in evaluation.by.items()} == {
        "(not recorded)": (3, 0),
        "latex": (3, 0),
        "wax": (3, 1),
    }
    assert "APCER, material not recorded" in evaluation.rates.titled()


def test_users_scores_are_rated_on_the_same_scans_in_any_scale_and_direction():
    table = results(
        trained_on=[True] + [False] * 5,
        share=[0.1, 0.8, 0.7, 0.1, np.nan, 0.2],
        distance=[0, 1, 2, 300, 400, np.inf],
        said=["live", "live", "spoof"] + ["spoof"] * 3,
    )
    names = ["liveness", "share", "-distance", "said"]
    evaluation = evaluate_table(table, scores=names)
    liveness, share, distance, said = evaluation.scores.values()
    assert {rates.no_answer.n for rates in evaluation.scores.values()} == {5}
    assert (share.accuracy.value, share.apnrr.value, said.ace.value) == (1, 1 / 3, 0.25)
    assert (distance.accuracy.n, distance.eer.value) == (0, 0)
    with_share, with_distance = evaluation.comparisons[:2]
    assert with_share[2:4] == ("ace", pytest.approx(liveness.ace.value - 1 / 6))
    assert with_distance.measure == "eer"
    given = evaluate_table(table, scores="-distance", thresholds={"distance": 100})
    assert given.rates.accuracy.value == 1


def test_a_refusal_by_another_model_is_not_this_ones():
    table = results(
        liveness=[90, np.nan, np.nan, 10, 30, 70],
        status=["ok", "failed", "failed"] + ["ok"] * 3,
        reason=[None, "detect: blank", "detect_other: blank"] + [None] * 3,
    )
    assert evaluate_table(table).rates.bpnrr[::3] == (0.5, 2)


def test_near_copies_of_training_images_do_not_count():
    table = results(trained_on=[True] + [False] * 5, copy_group=["p", "p", "q", None, None, "r"])
    assert evaluate_table(table).scans == 4


@pytest.mark.parametrize(("ending", "start"), [("pdf", b"%PDF"), ("SVG", b"<?xml")])
def test_curves_are_drawn_whatever_the_columns_are_called(tmp_path, ending, start):
    name = r"_$\nonsense{$"
    evaluation = evaluate_table(results(**{name: range(6)}), scores=["liveness", name])
    write_det_plot(tmp_path / f"det.{ending}", evaluation.curves, evaluation.scores)
    assert (tmp_path / f"det.{ending}").read_bytes().startswith(start)
