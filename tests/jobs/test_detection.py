import shutil

import numpy as np
import pandas as pd
import pytest

import fsdist
from fsdist.errors import FsdistError
from fsdist.prints.images import resample
from fsdist.prints.texture import descriptor
from fsdist.store.views.table import read_table
from tests.spoof_stores import (
    blurred_noise,
    dimmed,
    grainy_print,
    save,
    write_database,
    write_resnet,
)

PATTERN = "{subject}_{impression}"


@pytest.fixture(scope="module")
def trained(tmp_path_factory, client):
    folder = tmp_path_factory.mktemp("trained")
    write_database(folder / "files")
    shutil.copy(folder / "files/Testing/Live/7_0.png", folder / "files/Training/Live/5_9.png")
    fsdist.ingest_prints(
        folder / "files", folder / "store", ppi=500, pattern=PATTERN, client=client
    )
    training = fsdist.train(folder / "store", folder / "model", where="split = 'train'")
    return folder, training


@pytest.fixture
def store(trained, tmp_path):
    return shutil.copytree(trained[0] / "store", tmp_path / "store")


@pytest.fixture
def model(trained):
    return trained[0] / "model"


@pytest.fixture
def ingest(tmp_path, client):
    def ingest(images, ppi=500, **options):
        for name, image in images.items():
            save(tmp_path / "new", name, image)
        fsdist.ingest_prints(
            tmp_path / "new", tmp_path / "other", ppi=ppi, client=client, **options
        )
        return tmp_path / "other"

    return ingest


def prints(*names):
    rng = np.random.default_rng(len(names))
    return {name: grainy_print(rng, live=True) for name in names}


def test_the_model_records_its_training_but_names_nobody(trained, model):
    card = fsdist.load_model(model).card
    assert (card.training.live, card.training.materials) == (12, {"latex": 12})
    assert (card.resolutions, card.training.grouped_by) == ([500], "subject")
    assert card.validated["accuracy"]["value"] == 1
    assert list(trained[1].summary.lists.values()) == [["Training/Live/5_9"]]
    assert b"Training/" not in model.read_bytes()


def test_evaluation_leaves_out_what_was_trained_on(store, model):
    assert fsdist.detect(store, model).counts == {"live": 17, "spoof": 16}
    evaluation = fsdist.evaluate(store)
    assert (evaluation.scans, evaluation.rates.accuracy.value) == (9, 1)
    assert evaluation.left_out == {"that the model was trained on": 24}


def test_features_are_computed_once(store, model, tmp_path):
    assert fsdist.train(store, tmp_path / "again", where="split = 'train'").summary.bytes == 0
    assert fsdist.detect(store, model).bytes == 9 * 80 * 80
    again = fsdist.detect(store, tmp_path / "again")
    assert (again.scans, again.skipped) == (0, 33)
    assert fsdist.detect(store, model, force=True).bytes == 33 * 80 * 80


def test_a_trial_and_a_dry_run_do_only_what_they_say(store, model, tmp_path):
    assert fsdist.detect(store, model, dry_run=True).scans == 33
    assert fsdist.train(store, tmp_path / "dry", dry_run=True).card is None
    assert not (tmp_path / "dry").exists()
    assert fsdist.detect(store, model, limit=5).left == 28
    assert read_table(store)["liveness"].count() == 5
    assert fsdist.train(store, tmp_path / "trial", limit=12).card.training.live == 6


def test_each_prediction_names_its_model_and_other_scans_keep_theirs(store, model, tmp_path):
    fsdist.train(store, tmp_path / "trial", limit=12)
    fsdist.detect(store, model)
    before = read_table(store)
    summary = fsdist.detect(store, tmp_path / "trial", where="split = 'train'")
    table, test = read_table(store), before["split"] == "test"
    assert "25 predictions of another model were replaced" in summary.notes[0]
    assert table["model"].str.partition("@")[0].eq(np.where(test, "model", "trial")).all()
    assert table["liveness"][test].equals(before["liveness"][test])
    assert table["trained_on"].sum() == 12
    assert fsdist.detect(store, model).scans == 25


def test_named_models_stand_side_by_side_and_are_compared(store, model, tmp_path):
    fsdist.train(store, tmp_path / "paper", classifier="knn", where="subject < '4'")
    fsdist.detect(store, model)
    fsdist.detect(store, tmp_path / "paper", name="nine")
    table = read_table(store)
    assert (table["trained_on"].sum(), table["trained_on_nine"].sum()) == (24, 16)
    assert fsdist.open_results(store)["liveness_nine"].long_name == "Liveness (nine)"
    evaluation = fsdist.evaluate(store, score=["liveness_nine", "liveness"])
    assert (evaluation.scans, evaluation.comparisons[0].scans) == (9, 9)
    assert evaluation.models["liveness_nine"] == [fsdist.load_model(tmp_path / "paper").name]
    for name in ("NINE", "a/b", "materials", ""):
        with pytest.raises(FsdistError, match="--name"):
            fsdist.detect(store, model, name=name)


def test_a_model_for_each_sensor_judges_its_own_prints_though_none_is_named(
    ingest, model, tmp_path
):
    write_database(tmp_path / "new" / "dim", grey=dimmed)
    store = ingest(prints("a", "b"))
    fsdist.train(store, tmp_path / "dim")
    assert len(fsdist.detect(store, model).failed) == 32
    assert "pixels are unlike" in read_table(store)["reason"].iloc[-1]
    second = fsdist.detect(store, tmp_path / "dim")
    assert (second.failed, second.notes[0][:25]) == ({}, "2 scans of another sensor")
    files = sorted(store.rglob("*"))
    assert not fsdist.detect(store, model).failed
    assert sorted(store.rglob("*")) == files
    table = read_table(store)
    assert table["model"].str.partition("@")[0].tolist() == ["model"] * 2 + ["dim"] * 32
    assert (table["status"] == "ok").all()


@pytest.mark.parametrize("any_sensor", [False, True])
def test_one_image_gets_what_it_gets_in_a_store(ingest, model, tmp_path, any_sensor):
    rng = np.random.default_rng(0)
    live = grainy_print(rng, True)
    images = {
        "live": live,
        "spoof": grainy_print(rng, False),
        "dim": dimmed(live),
        "fine": resample(live, 500, 1000),
        "noise": blurred_noise(rng, 2),
        "blank": live * 0,
    }
    ppi = {name: 1000 if name == "fine" else 500 for name in images}
    pd.Series(ppi, name="ppi").rename_axis("scan").to_csv(tmp_path / "ppi.csv")
    store = ingest(images, ppi=None, metadata=tmp_path / "ppi.csv")
    fsdist.detect(store, model, any_sensor=not any_sensor)
    fsdist.detect(store, model, any_sensor=any_sensor)
    stored, loaded = fsdist.open_results(store), fsdist.load_model(model)
    for name, image in images.items():
        alone, row = loaded.score(image, ppi[name], any_sensor=any_sensor), stored.sel(scan=name)
        np.testing.assert_allclose(alone["liveness"], row["liveness"], atol=1e-3)
        assert [alone[n].item() for n in ("prediction", "model")] == [row.prediction, row.model]
        assert alone["reason"].item() == row["reason"].item().partition(": ")[2]
    answered = set(stored["scan"].values[stored["liveness"].notnull()])
    assert answered == {"live", "spoof"} | ({"dim", "fine"} if any_sensor else set())


@pytest.mark.parametrize("method", ["texture", "paper"])
def test_a_released_model_scores_as_it_did_and_makes_the_checks_it_can(released, method):
    then = pd.read_parquet(released / f"{method}.parquet").set_index("scan")
    fsdist.detect(released / "prints", released / f"{method}.model", force=True)
    now = read_table(released / "prints")
    np.testing.assert_allclose(now["liveness"], then["liveness"], atol=1e-3)
    noise = blurred_noise(np.random.default_rng(0), 4)
    assert (
        "no fingerprint"
        in fsdist.load_model(released / f"{method}.model").score(noise, 500).reason.item()
    )


def test_released_predictions_outlast_a_detect_of_other_scans(released):
    store = released / "prints"
    before = read_table(store)
    fsdist.detect(store, released / "paper.model", limit=1)
    after = read_table(store)
    others = after["model"] == "(release 0.1.0)"
    assert others.sum() >= len(before) - 2
    assert after["liveness"][others].equals(before["liveness"][others])


def test_a_released_model_of_signs_opens_and_asks_for_a_new_training(released):
    assert fsdist.load_model(released / "signs.model").card.features.method == "signs"
    with pytest.raises(FsdistError, match="Train it again"):
        fsdist.detect(released / "oct", released / "signs.model")


def test_a_condition_on_material_keeps_the_live_prints(store, tmp_path):
    table = read_table(store)
    glue = table.index[(table["label"] == "spoof") & table["subject"].isin(["0", "1", "2", "7"])]
    fsdist.annotate(store, pd.DataFrame({"scan": glue, "material": "glue"}))
    card = fsdist.train(store, tmp_path / "m", where="material <> 'glue'", bpcer=0.2).card
    assert (card.training.live, card.training.materials, card.bpcer) == (12, {"latex": 6}, 0.2)
    fsdist.detect(store, tmp_path / "m")
    rates = fsdist.evaluate(store, where="split = 'test' AND material <> 'wax'").rates
    assert (rates.bpcer.n, rates.apcer_seen.n, rates.apcer_unseen.n) == (4, 2, 2)


def test_blank_and_tiny_images_get_a_reason_and_no_prediction(ingest, model):
    odd = {"blank": np.full((90, 90), 200, np.uint8), "tiny": prints("a")["a"][:30, :30]}
    store = ingest(prints("good") | odd)
    assert set(fsdist.detect(store, model).failed) == {"blank", "tiny"}
    table = read_table(store)
    assert table["prediction"].fillna("").tolist() == ["", "live", ""]
    assert table["liveness"].count() == 1
    assert "blank" in table["reason"]["blank"]


def test_a_store_of_blanks_alone_fails_scan_by_scan(ingest, model):
    assert list(fsdist.detect(ingest({"blank": np.zeros((90, 90), np.uint8)}), model).failed) == [
        "blank"
    ]


def test_another_resolution_is_refused_with_the_cause(ingest, model):
    with pytest.raises(FsdistError, match=r"1000 ppi.*trained at 500"):
        fsdist.detect(ingest(prints("a"), ppi=1000), model)


def test_another_sensor_is_refused_unless_the_user_insists(ingest, tmp_path):
    write_database(tmp_path / "new" / "Biometrika")
    store = ingest(prints("Italdata/Live/a"))
    with pytest.raises(FsdistError, match="several sensors"):
        fsdist.train(store, tmp_path / "model")
    fsdist.train(store, tmp_path / "model", where="sensor = 'biometrika'", classifier="knn")
    assert (
        "sensor is italdata" in fsdist.detect(store, tmp_path / "model").failed["Italdata/Live/a"]
    )
    assert not fsdist.detect(store, tmp_path / "model", where="sensor = 'biometrika'").failed
    assert not fsdist.detect(store, tmp_path / "model", any_sensor=True).failed
    assert read_table(store)["status"]["Italdata/Live/a"] == "ok"


def test_a_model_of_older_features_is_refused(store, model, monkeypatch):
    monkeypatch.setattr(descriptor, "METHOD_VERSION", descriptor.METHOD_VERSION + 1)
    with pytest.raises(FsdistError, match="Train it again"):
        fsdist.detect(store, model)


def test_a_touch_gets_one_decision_which_a_new_frame_renews(ingest, model, client):
    blank = {"a_0": np.zeros((80, 80), np.uint8)}
    store = ingest(prints("a_1", "a_2", "b_1", "b_2", "c_1") | blank, pattern="{touch}_{frame}")
    fsdist.detect(store, model)
    before = read_table(store)["touch_liveness"]
    assert before["a_1"] == before["a_2"] != before["b_1"]
    assert np.isnan(before["c_1"])
    ingest({"b_3": grainy_print(np.random.default_rng(0), False)}, pattern="{touch}_{frame}")
    fsdist.detect(store, model, client=client)
    after = read_table(store)["touch_liveness"]
    assert after["b_1"] == after["b_3"] < before["b_1"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "signs"}, "does not fit"),
        ({"method": "texture", "classifier": "svm"}, "--classifier is for"),
        ({"classifier": "forest"}, "must be one of"),
        ({"where": "split = 'tarin'"}, "No scan meets"),
        ({"where": "split = 'test'"}, "--include-test"),
        ({"where": "label = 'spoof'"}, "--where leaves out every live scan"),
        ({"bpcer": 5}, "1% is 0.01"),
    ],
)
def test_what_cannot_be_trained_is_refused_with_the_cause(store, tmp_path, options, cause):
    with pytest.raises(FsdistError, match=cause):
        fsdist.train(store, tmp_path / "model", **options)


def test_a_deep_model_holds_all_that_detection_needs(store, tmp_path, client):
    pytest.importorskip("torch", reason="torch is needed: install fsdist[deep]")
    write_resnet(tmp_path / "resnet")
    training = fsdist.train(store, tmp_path / "deep", network=tmp_path / "resnet", client=client)
    shutil.rmtree(tmp_path / "resnet")
    fsdist.detect(store, tmp_path / "deep", client=client)
    assert training.card.features.network == "resnet"
    assert fsdist.evaluate(store).rates.accuracy.value == 1


def test_oct_volumes_are_told_by_their_signs(tmp_path, model, client):
    fsdist.write_volumes(tmp_path / "files", 16, fakes=0.5)
    store = tmp_path / "oct"
    fsdist.ingest_oct(
        tmp_path / "files", store, metadata=tmp_path / "files/truth.csv", client=client
    )
    with pytest.raises(FsdistError, match="trained on prints"):
        fsdist.detect(store, model)
    fsdist.train(store, tmp_path / "signs", include_test=True, client=client)
    fsdist.detect(store, tmp_path / "signs", client=client)
    table = read_table(store).dropna(subset="prediction")
    assert len(table) >= 12
    assert (table["prediction"] == table["label"]).mean() > 0.85


def test_a_condition_that_no_scan_meets_is_an_error(store, model):
    with pytest.raises(FsdistError, match="No scan meets"):
        fsdist.detect(store, model, where="split = 'tset'")


def test_prints_of_unknown_resolution_fail_with_that_cause(ingest, model):
    assert "resolution" in fsdist.detect(ingest(prints("a"), ppi=None), model).failed["a"]


def test_the_store_and_the_model_can_lie_on_s3(trained, s3, client):
    fsdist.ingest_prints(trained[0] / "files", f"{s3}/store", ppi=500, client=client)
    fsdist.train(f"{s3}/store", f"{s3}/model", limit=12, client=client)
    fsdist.detect(f"{s3}/store", f"{s3}/model", client=client)
    assert fsdist.evaluate(f"{s3}/store").rates.accuracy.value == 1


def test_a_few_real_prints_teach_it_to_judge_other_fingers(real_data, tmp_path, client):
    store, model = tmp_path / "store", tmp_path / "model"
    files = real_data / "prints/biometrika/Training"
    fsdist.ingest_prints(files, store, ppi=500, pattern="{finger}_{impression}", client=client)
    fsdist.train(store, model, where="finger::int % 2 = 0 and impression::int = 1", client=client)
    fsdist.detect(store, model, where="finger::int % 2 = 1 and impression::int < 4", client=client)
    assert fsdist.evaluate(store).rates.accuracy.value > 0.9
