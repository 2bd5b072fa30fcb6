import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from fsdist.errors import FsdistError
from fsdist.liveness.folds import grouped_folds, groups_of, paper_folds

LIVE = np.arange(40) % 2 == 0


def table(**columns):
    return pd.DataFrame(columns, index=[f"scan{number:02}" for number in range(40)])


def test_subjects_go_before_fingers():
    groups = groups_of(table(subject=np.arange(40) // 10, finger=np.arange(40) // 2), LIVE)
    assert (groups.by, len(set(groups.numbers)), groups.note) == ("subject", 4, None)


def test_one_subject_is_grouped_by_finger():
    groups = groups_of(table(subject="a", finger=np.arange(40) // 4), LIVE)
    assert (groups.by, len(set(groups.numbers))) == ("finger", 10)


def test_without_metadata_neighbouring_names_stay_together_and_the_user_is_told():
    groups = groups_of(table(), LIVE)
    assert groups.numbers.tolist() == (np.arange(40) // 8).tolist()
    assert "flatters" in groups.note


def test_scans_without_a_subject_are_reported():
    groups = groups_of(table(subject=[None] * 4 + list("abc") * 12), LIVE)
    assert groups.by == "subject"
    assert "4 scans have no subject" in groups.note


@pytest.mark.filterwarnings("error")
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 7)), min_size=4, max_size=60))
def test_folds_keep_groups_whole_and_leave_both_labels_to_train_on(rows):
    live, groups = map(np.array, zip(*rows, strict=True))
    assume(min(len(set(groups[live])), len(set(groups[~live]))) >= 2)
    folds = grouped_folds(live, groups)
    assert all(len(set(folds[groups == group])) == 1 for group in groups)
    assert all(set(live[folds != fold]) == {True, False} for fold in folds)


def test_one_finger_cannot_be_held_out():
    with pytest.raises(FsdistError, match="too few"):
        grouped_folds(LIVE, np.zeros(40, int))


def test_the_papers_protocol_halves_each_label():
    folds = paper_folds(LIVE)
    assert folds[LIVE].sum() == folds[~LIVE].sum() == 10
    assert (folds != paper_folds(LIVE, seed=1)).any()


def test_an_audit_joins_subjects_that_share_a_finger_and_serves_where_names_are_lacking():
    fingers = np.arange(40) // 2
    fingers[[10, 21]] = 0, 6
    assert (
        len(set(groups_of(table(subject=np.arange(40) // 10, finger_group=fingers), LIVE)[0])) == 2
    )
    groups = groups_of(table(finger_group=np.arange(40) // 4), LIVE)
    assert (groups.by, len(set(groups.numbers)), groups.note) == ("finger_group", 10, None)
