import pandas as pd
import pytest

from fsdist.errors import FsdistError
from fsdist.liveness.training.training_set import training_set


def choose(digests="abcdef", options=None, **columns):
    table = pd.DataFrame(
        {"label": ["live", "spoof"] * 3, "split": ["train"] * 4 + ["test"] * 2} | columns,
        index=list("123456"),
    )
    return training_set(table, table.index, pd.Series(list(digests), table.index), **options or {})


def test_the_test_split_stays_out_unless_asked_for():
    assert choose().table.index.tolist() == list("1234")
    assert len(choose(options={"include_test": True}).table) == 6


def test_an_image_that_is_also_in_the_test_split_is_left_out_and_reported():
    chosen = choose("abcdaf")
    assert chosen.table.index.tolist() == list("234")
    assert chosen.lists == {"Left out, as the test split has the same image": ["1"]}


def test_copies_count_once_and_contradictions_not_at_all():
    assert choose("abadef").table.index.tolist() == list("124")
    assert choose("aacdef").table.index.tolist() == list("34")


def test_a_subject_on_both_sides_is_reported_with_the_doubt_about_numbering():
    chosen = choose(subject=list("112223"))
    assert list(chosen.lists.values()) == [["2"]]
    assert "restart" in chosen.notes[-1]
    assert len(chosen.table) == 4


@pytest.mark.parametrize(
    "columns",
    [{"sensor": list("xxyyxx")}, {"sensor": ["x", None] * 3}, {"ppi": [500.0, 1000.0] * 3}],
)
def test_sensors_are_pooled_only_on_request(columns):
    with pytest.raises(FsdistError, match="--pool-sensors"):
        choose(**columns)
    assert len(choose(options={"pool_sensors": True}, **columns).table) == 4


def test_spellings_of_one_sensor_and_rounded_resolutions_are_not_a_pool():
    assert len(choose(sensor=["Hi-Scan", "hiscan"] * 3, ppi=[500.0, 499.99] * 3).table) == 4


def test_one_label_is_not_enough():
    with pytest.raises(FsdistError, match=r"2 live and 0 spoof.*no label"):
        choose(label=["live", None] * 3)


def test_near_copies_count_as_copies_but_the_frames_of_a_touch_do_not():
    assert choose(copy_group=list("pqrspu")).table.index.tolist() == list("234")
    assert choose(copy_group=list("pqpstu")).table.index.tolist() == list("124")
    filmed = choose(copy_group=list("pqpstu"), touch=list("xyxzvw"), frame=range(6))
    assert len(filmed.table) == 4


def test_an_audit_settles_whether_a_finger_is_in_both_splits():
    renumbered = choose(finger=list("112211"), finger_group=list("ppqqrr"))
    assert renumbered.notes[-1] == "The audit found no finger in both training and test."
    renamed = choose(finger=list("112233"), finger_group=list("ppqqpr"))
    assert list(renamed.lists.values()) == [["5"]]
    assert "flatter" in renamed.notes[-1]
