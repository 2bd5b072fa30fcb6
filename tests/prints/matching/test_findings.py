from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fsdist.prints.matching.findings import LEAST_THRESHOLD, NOBODY, findings, threshold_for

LETTERS = {"none": ".", "copy": "c", "mislabelled": "m", "two_names": "2", "unmatched": "u"}


def judged(fingers, names, more=(), touches=None, names_are_fingers=True):
    """Audit scans that are spelt a letter each. Those of one finger score 60, and ? has no name."""

    def numbers(letters):
        return [NOBODY if letter == "?" else ord(letter) for letter in letters]

    pairs = {
        (i, j): (60.0, False)
        for i, j in combinations(range(len(fingers)), 2)
        if fingers[i] == fingers[j]
    } | dict(more)
    table = pd.DataFrame(
        [(*ends, *rest) for ends, rest in pairs.items()],
        columns=["first", "second", "score", "copy"],
    ).astype({"first": int, "second": int, "score": float})
    scans = pd.DataFrame({"name": numbers(names), "touch": numbers(touches or "?" * len(names))})
    return findings(scans, table, 15, names_are_fingers)


def spelt(found):
    return "".join(found["finding"].map(LETTERS))


def renamed(found, names):
    return "".join(
        names[i if like == NOBODY else like] for i, like in enumerate(found["named_like"])
    )


@pytest.mark.parametrize(
    ("fingers", "names", "expected", "corrected"),
    [
        ("aaabbb", "AAABBB", "......", "AAABBB"),
        ("aaabbb", "AABBBA", "..m..m", "AAABBB"),
        ("aaaaa", "AABBB", "22222", "BBBBB"),
        ("aaax", "AAAA", "...u", "AAAA"),
        ("aaabb", "AABBB", "..m..", "AAABB"),
        ("aaaabbbbb", "AABBBBBBB", "..mm.....", "AAAABBBBB"),
        ("aabb", "ABAB", "mmmm", "ABAB"),
        ("aaab", "AA?B", "...u", "AA?B"),
        ("aabc", "????", "..uu", "????"),
        ("a", "A", "u", "A"),
    ],
    ids=[
        "sound",
        "a swap",
        "two names",
        "a poor print",
        "one wrong",
        "two wrong together",
        "a swap that could be either",
        "a scan with no name",
        "no names",
        "one scan",
    ],
)
def test_each_fault_gets_its_finding_and_its_correction(fingers, names, expected, corrected):
    found = judged(fingers, names)
    assert (spelt(found), renamed(found, names)) == (expected, corrected)
    for scan, row in found[found["finding"].isin(["mislabelled", "two_names"])].iterrows():
        assert fingers[row["shown_by"]] == fingers[scan]
        assert names[row["shown_by"]] != names[scan]


def test_a_look_alike_does_not_join_two_sound_fingers():
    found = judged("aaabbb", "AAABBB", {(0, 3): (18, False)})
    assert (spelt(found), found["finger"].nunique()) == ("......", 2)


def test_a_weak_match_confirms_a_name_but_does_not_hide_a_wrong_one():
    assert spelt(judged("aaax", "AAAA", {(0, 3): (10, False)})) == "...."
    assert spelt(judged("aaabbb", "AAABBA", {(0, 5): (10, False)})) == ".....m"


def test_only_the_later_of_two_copies_is_one_and_its_name_accuses_nobody():
    found = judged("aaabb", "AABBB", {(0, 2): (99, True)})
    assert (spelt(found), found["shown_by"][2]) == ("..c..", 0)
    assert found["picture"].tolist() == [0, 1, 0, 3, 4]


def test_frames_of_one_touch_are_not_copies():
    alike = dict.fromkeys(combinations(range(3), 2), (99, True))
    assert spelt(judged("aaa", "AAA", alike, touches="tt?")) == "..c"


def test_a_person_may_have_many_fingers_but_not_another_persons():
    assert spelt(judged("aabbcc", "AAAABB", names_are_fingers=False)) == "......"
    assert spelt(judged("aaaabb", "AABBBB", names_are_fingers=False)) == "2222.."


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("ABCD?")), min_size=1))
def test_every_suspect_is_shown_by_a_scan_of_its_finger(scans):
    fingers, names = map("".join, zip(*scans, strict=True))
    found = judged(fingers, names)
    suspect = found["finding"].isin(["mislabelled", "two_names"])
    assert (suspect == (found["shown_by"] != NOBODY)).all()
    assert all(fingers[i] == fingers[j] for i, j in found.loc[suspect, "shown_by"].items())
    assert [fingers[first] for first in found["finger"]] == list(fingers)


@pytest.mark.parametrize("pairs", [1e6, 1e8, 5e9])
def test_chance_puts_no_more_pairs_over_the_threshold_in_a_larger_database(pairs):
    def beyond(score):
        return pairs * 10 ** -(score / 3)

    histogram = np.rint(-np.diff(beyond(np.arange(252) / 10))).astype(int)
    assert 0.02 < beyond(threshold_for(histogram)) < 0.5


def test_a_small_database_gets_the_least_threshold():
    assert threshold_for(np.bincount([5] * 900 + [200] * 9, minlength=251)) == LEAST_THRESHOLD
