import json
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import fsdist
from fsdist.runtime import graphs
from fsdist.simulate.oct.volume import simulate_volume
from fsdist.store.arrays import volumes as stored_volumes
from fsdist.store.arrays.scans import read_arrays
from fsdist.store.folder import Store
from fsdist.store.views.contents import Contents
from fsdist.store.views.table import read_table

DEFECTS = {"a/good": "none", "a/shaken": "shaken", "b/empty": "no_finger"}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    for scan, defect in DEFECTS.items():
        (folder / scan).parent.mkdir(exist_ok=True)
        np.save(folder / scan, simulate_volume(4, defect)[0])
    rows = {"scan": list(DEFECTS), "subject": list("aab"), "finger": "L1"}
    pd.DataFrame(rows).to_csv(folder / "people.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def ingested(source, client, tmp_path_factory):
    store = tmp_path_factory.mktemp("ingested") / "oct"
    fsdist.ingest_oct(source, store, metadata=source / "people.csv", client=client)
    return store


@pytest.fixture
def store(ingested, tmp_path):
    return shutil.copytree(ingested, tmp_path / "oct")


@pytest.fixture
def prints(tmp_path):
    return tmp_path / "prints"


def pixels_in(prints):
    store = Store.open(prints)
    return {scan: arrays["pixels"] for scan, arrays in read_arrays(store, Contents(store).usable)}


def test_prints_reach_a_store_and_files_with_their_volumes_metadata(
    source, store, prints, tmp_path
):
    summary = fsdist.extract(store, prints, png=tmp_path / "png")
    assert summary.lists == {"No skin, so no prints": ["b/empty"]}
    assert read_table(store)["repaired"].tolist() == [False, True, False]

    expected = fsdist.extract_prints(np.load(source / "a/shaken.npy"))
    np.testing.assert_array_equal(pixels_in(prints)["inner/a/shaken"], expected.inner_print)
    with Image.open(tmp_path / "png/outer/a/shaken.png") as image:
        np.testing.assert_array_equal(image, expected.outer_print)
        assert round(image.info["dpi"][0]) == 500
    glands = fsdist.sweat_glands(store).query("scan == 'a/shaken'")
    np.testing.assert_array_equal(glands["x"], expected.gland_x)

    assert fsdist.features(prints).scans == 4
    row = read_table(prints).loc["inner/a/shaken"]
    described = row[["status", "subject", "ppi", "skin_layer", "volume", "volume_defect"]]
    assert described.tolist() == ["ok", "a", 500, "inner", "a/shaken", "shaken"]


def test_work_is_done_once_even_if_the_print_store_comes_later(store, prints):
    trial = fsdist.extract(store, limit=1)
    assert (trial.scans, trial.left) == (1, 2)
    assert fsdist.extract(store).scans == 2
    assert fsdist.extract(store, prints).scans == 0
    assert len(pixels_in(prints)) == 4
    forced = fsdist.extract(store, prints, force=True)
    assert (forced.scans, forced.notes) == (3, [])


def test_a_dry_run_writes_nothing(store, prints):
    assert fsdist.extract(store, prints, dry_run=True).scans == 3
    assert not prints.exists()
    assert (read_table(store)["status"] == "pending").all()


def test_where_may_use_the_verdict(store, prints):
    fsdist.extract(store, prints, where="accepted")
    assert sorted(pixels_in(prints)) == ["inner/a/good", "outer/a/good"]


def test_a_volume_that_fans_out_gives_the_same_prints(
    source, prints, client, monkeypatch, tmp_path
):
    monkeypatch.setattr(stored_volumes, "SLAB_BYTES", 2**20)
    monkeypatch.setattr(graphs, "FAN_OUT_BYTES", 0)
    fsdist.ingest_oct(source / "a/shaken.npy", tmp_path / "cut", client=client)
    assert fsdist.extract(tmp_path / "cut", dry_run=True).tasks > 3
    fsdist.extract(tmp_path / "cut", prints, client=client)
    expected = fsdist.extract_prints(np.load(source / "a/shaken.npy"))
    np.testing.assert_array_equal(pixels_in(prints)["outer/shaken"], expected.outer_print)


def test_the_prints_of_a_removed_volume_go_at_the_next_run(store, prints):
    fsdist.extract(store, prints)
    fsdist.remove(store, ["a/good"])
    fsdist.extract(store, prints)
    assert sorted(pixels_in(prints)) == ["inner/a/shaken", "outer/a/shaken"]
    fsdist.remove(store, ["a/shaken", "b/empty"])
    fsdist.extract(store, prints)
    assert not pixels_in(prints)


def test_a_removed_print_stays_out_until_it_is_restored(store, prints):
    fsdist.extract(store, prints)
    fsdist.remove(prints, ["outer/a/good"])
    fsdist.extract(store, prints)
    assert "outer/a/good" not in pixels_in(prints)
    fsdist.extract(store, prints, restore=True)
    assert "outer/a/good" in pixels_in(prints)


def test_another_stores_scan_of_the_same_name_does_not_overwrite(store, prints, client, tmp_path):
    fsdist.extract(store, prints)
    before = pixels_in(prints)["outer/a/good"]
    (tmp_path / "more/a").mkdir(parents=True)
    np.save(tmp_path / "more/a/good", simulate_volume(9)[0])
    fsdist.ingest_oct(tmp_path / "more", tmp_path / "other", client=client)
    assert "outer/a/good" in fsdist.extract(tmp_path / "other", prints).failed
    np.testing.assert_array_equal(pixels_in(prints)["outer/a/good"], before)


def test_the_oct_store_is_refused_as_a_print_store(store):
    with pytest.raises(fsdist.FsdistError, match="store of prints"):
        fsdist.extract(store, store)


def test_the_commands_extract_and_study_a_matchers_scores(store, prints, tmp_path, fsdist_command):
    extracted = fsdist_command("extract", store, prints, "--json")
    assert json.loads(extracted.stdout)["counts"] == {"extracted": 2, "repaired": 1}
    scores = tmp_path / "scores.csv"
    scores.write_text("Probe;Reference;Score\nouter/a/good.png;outer/a/shaken.png;12,5\n")
    plot = tmp_path / "curves.png"
    studied = fsdist_command("study", "matching", store, scores, "--threshold=40", "--plot", plot)
    assert "100.0% of 1 mated pairs fail" in studied.stdout
    assert Image.open(plot).size == (900, 600)
