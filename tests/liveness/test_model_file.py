import pickle
from dataclasses import replace

import numpy as np
import pytest

from fsdist.errors import FsdistError
from fsdist.liveness import model_file
from fsdist.liveness.card import Card
from fsdist.liveness.classifiers import CLASSIFIERS
from fsdist.liveness.model import Model
from fsdist.liveness.model_file import model_digest, read_model, require_room_for_model, save_model
from fsdist.liveness.training.fitting import fit_detector

LIVE = np.arange(40) % 2 == 0
FEATURES = np.random.default_rng(0).normal(size=(40, 3)) + LIVE[:, None]


def model_of(classifier="linear"):
    detector = fit_detector(FEATURES, LIVE, np.arange(40) // 20, classifier).detector
    card = Card(
        written_by="fsdist 0",
        features={"method": "paper", "versions": {}, "length": 3},
        classifier=classifier,
        settings={"frame": detector.settings},
        sensors=[],
        resolutions=[500],
        training={"live": 20, "spoof": 20, "materials": {}, "grouped_by": "finger", "groups": 2},
        validated={"eer": {"value": float("nan")}},
    )
    return Model(card, {"frame": detector}, frozenset({"ab" * 16, "00" * 16}))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_a_model_scores_the_same_after_saving(path, classifier):
    model = model_of(classifier)
    save_model(model, path)
    loaded = read_model(path)
    assert np.array_equal(*(m.detectors["frame"].liveness(FEATURES) for m in (model, loaded)))
    assert (loaded.trained_on, model_digest(loaded)) == (model.trained_on, model_digest(model))


def test_a_model_can_lie_on_s3(s3):
    require_room_for_model(f"{s3}/model")
    save_model(model_of(), f"{s3}/model")
    require_room_for_model(f"{s3}/model")
    assert read_model(f"{s3}/model").card.resolutions == [500]


@pytest.mark.parametrize(
    "content", [b"", b"label,scan\n", pickle.dumps({}), b"\xff" * 8 + b"{" * 99]
)
def test_other_files_are_not_models(path, content):
    path.write_bytes(content)
    with pytest.raises(FsdistError, match="not a model"):
        read_model(path)


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: content[:-5],
        lambda content: content[:-1] + bytes([content[-1] ^ 1]),
        lambda content: content.replace(b"[500.0]", b"[600.0]"),
    ],
)
def test_damage_is_noticed(path, damage):
    save_model(model_of(), path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(FsdistError, match="damaged"):
        read_model(path)


@pytest.mark.parametrize("slopes", [np.ones(4), np.ones((3, 1)), np.full(3, np.nan)])
def test_weights_that_do_not_fit_the_card_are_refused(path, slopes):
    model = model_of()
    frame = model.detectors["frame"]
    frame = replace(frame, weights={**frame.weights, "slopes": slopes})
    save_model(replace(model, detectors={"frame": frame}), path)
    with pytest.raises(FsdistError, match="damaged"):
        read_model(path)


def test_a_newer_format_asks_for_an_upgrade(path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "FORMAT_VERSION", 3)
        save_model(model_of(), path)
    with pytest.raises(FsdistError, match="Upgrade"):
        read_model(path)


def test_only_a_model_is_ever_replaced(path):
    save_model(model_of(), path)
    require_room_for_model(path)
    path.write_text("scan,label\n")
    for other in (path, path.parent):
        with pytest.raises(FsdistError, match="Name"):
            require_room_for_model(other)
