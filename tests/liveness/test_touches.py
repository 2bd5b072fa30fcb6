import numpy as np
import pandas as pd

from fsdist.liveness.card import Features
from fsdist.liveness.touches import touch_features, touches_of
from fsdist.liveness.training.learning import Examples, fit_model


def touches(names, **columns):
    return touches_of(pd.DataFrame(columns, index=list(names)))


def test_frames_are_ordered_by_number_not_by_name():
    found = touches("abcd", touch=list("xxxy"), frame=[10, 2, 3, 0])
    assert (found.first.tolist(), found.last.tolist()) == ([1, 3], [0, 3])
    features = touch_features(np.array([[9.0], [1], [2], [5]]), found)
    assert np.array_equal(features, [[4, 8], [5, np.nan]], equal_nan=True)


def test_without_frame_numbers_names_give_the_order():
    assert touches(["f10", "f9"], touch="x").last.tolist() == [0]


def test_touch_numbers_may_restart_with_each_subject_or_folder():
    frames = [0, 1, 0, 1]
    assert touches("abcd", touch="1", frame=frames, subject=list("ppqq")).numbers.tolist() == [
        0,
        0,
        1,
        1,
    ]
    assert touches(["x/a", "x/b", "y/a", "y/b"], touch="1", frame=frames).numbers.tolist() == [
        0,
        0,
        1,
        1,
    ]


def test_frames_may_lie_in_different_folders():
    assert touches(["0s/a", "2s/a"], subject="p", finger="thumb", frame=[0, 2]).moving.all()


def test_prints_stand_alone_where_their_touch_is_unclear():
    assert not touches("abc", touch="1", frame=[0, 1, 1]).moving.any()
    assert not touches("abc", subject="p", finger="thumb").moving.any()


def test_a_touch_is_told_by_its_change_where_no_frame_tells():
    rng = np.random.default_rng(0)
    touch, frame = np.divmod(np.arange(240), 2)
    live = touch % 2 == 0
    features = (
        20 * rng.normal(size=(120, 1))[touch] + (frame * live + rng.normal(0, 0.1, 240))[:, None]
    )
    labels = np.where(live, "live", "spoof")
    columns = {"touch": touch, "frame": frame, "subject": touch // 12, "label": labels, "ppi": 500}
    table = pd.DataFrame(columns, list(map(str, range(240))))
    identity = Features(method="paper", versions={}, length=1)
    fitted = fit_model(Examples(table, features), identity, "svm")
    assert fitted.validated.accuracy.value < 0.7
    assert fitted.validated_touches.accuracy.value > 0.95
