import shutil

import numpy as np
import pandas as pd
import pytest
import zarr
from PIL import Image

import fsdist
from fsdist.profile.scanner import BUILT_IN
from fsdist.profile.thresholds import Thresholds
from fsdist.store.folder import Store
from fsdist.store.scanners import stored_scanner
from fsdist.store.views.table import read_table
from tests.scans import SCANNER, shard_of, write_ridges
from tests.scans import save_volume as save


def stored(store, scan):
    return zarr.open_array(shard_of(store, scan).parent)[...]


@pytest.fixture
def ingest(tmp_path, client):
    def run(source="source", **options):
        return fsdist.ingest_oct(tmp_path / source, tmp_path / "store", client=client, **options)

    return run


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
def test_a_volume_is_stored_without_loss_in_two_files(tmp_path, ingest, monkeypatch, dtype):
    monkeypatch.setattr("fsdist.store.arrays.volumes.SLAB_BYTES", 200)
    volume = save(tmp_path / "source/a/b.npy", 0, (31, 5, 4), dtype)
    ingest()
    np.testing.assert_array_equal(stored(tmp_path / "store", "a/b"), volume, strict=True)
    assert len(list(tmp_path.glob("store/volumes/*/*"))) == 2
    assert read_table(tmp_path / "store")["status"].to_dict() == {"a/b": "pending"}


def test_a_second_ingest_takes_only_what_is_new_or_changed(tmp_path, ingest):
    for seed, name in enumerate("ab"):
        save(tmp_path / f"source/{name}.npy", seed)
    ingest()
    changed = save(tmp_path / "source/b.npy", 1, (8, 5, 4))
    save(tmp_path / "source/c.npy", 3)
    summary = ingest()
    assert (summary.scans, summary.skipped) == (2, 1)
    np.testing.assert_array_equal(stored(tmp_path / "store", "b"), changed)
    assert len(list(tmp_path.glob("store/volumes/*"))) == 3


def test_an_unreadable_file_is_a_failed_row_until_it_is_gone(tmp_path, ingest):
    save(tmp_path / "source/good.npy", 0)
    (tmp_path / "source/bad.npy").write_bytes(b"not an array")
    assert list(ingest().failed) == ["bad"]
    table = read_table(tmp_path / "store")
    assert table["status"].to_dict() == {"bad": "failed", "good": "pending"}
    assert table.loc["bad", "reason"].startswith("ingest: ")
    (tmp_path / "source/bad.npy").unlink()
    ingest()
    assert list(read_table(tmp_path / "store").index) == ["good"]


def test_a_source_that_goes_bad_does_not_cost_the_stored_copy(tmp_path, ingest):
    volume = save(tmp_path / "source/a.npy", 0)
    ingest()
    (tmp_path / "source/a.npy").write_bytes(b"")
    assert list(ingest().failed) == ["a"]
    np.testing.assert_array_equal(stored(tmp_path / "store", "a"), volume)


def test_a_scan_from_another_source_does_not_replace_its_namesake(tmp_path, ingest):
    first = save(tmp_path / "monday/a.npy", 0)
    second = save(tmp_path / "tuesday/a.npy", 1)
    for day in ("monday", "tuesday"):
        (tmp_path / f"{day}.csv").write_text(f"scan,day\na,{day}\n")
    ingest("monday", metadata=tmp_path / "monday.csv")
    assert "a different scan" in ingest("tuesday", metadata=tmp_path / "tuesday.csv").failed["a"]
    np.testing.assert_array_equal(stored(tmp_path / "store", "a"), first)
    assert read_table(tmp_path / "store").loc["a", "day"] == "monday"
    assert not ingest("tuesday", force=True).failed
    np.testing.assert_array_equal(stored(tmp_path / "store", "a"), second)


def test_a_source_that_moved_keeps_its_results(tmp_path, ingest, client):
    save(tmp_path / "source/a.npy", 0)
    ingest(scanner=SCANNER)
    fsdist.screen(tmp_path / "store", client=client)
    shutil.move(tmp_path / "source", tmp_path / "moved")
    assert not ingest("moved").failed
    assert fsdist.screen(tmp_path / "store", client=client).skipped == 1


def test_a_second_scanner_is_kept_out_of_a_store(tmp_path, ingest):
    save(tmp_path / "source/a.npy", 0)
    save(tmp_path / "other/b.npy", 1)
    ingest(scanner=SCANNER)
    with pytest.raises(fsdist.FsdistError, match="another scanner"):
        ingest("other", scanner="zjut-eifd")


def test_too_little_space_is_refused_before_anything_is_written(tmp_path, ingest, monkeypatch):
    save(tmp_path / "source/a.npy", 0)
    usage = shutil.disk_usage(tmp_path)._replace(free=10)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(fsdist.FsdistError, match="are free"):
        ingest()
    assert not (tmp_path / "store").exists()


def test_a_dry_run_writes_nothing(tmp_path, ingest):
    save(tmp_path / "source/a.npy", 0)
    summary = ingest(dry_run=True)
    assert (summary.scans, summary.tasks) == (1, 1)
    assert summary.bytes == (tmp_path / "source/a.npy").stat().st_size
    assert not (tmp_path / "store").exists()


def test_later_metadata_adds_columns_and_reports_strangers(tmp_path, ingest):
    for seed, name in enumerate("ab"):
        save(tmp_path / f"source/{name}.npy", seed)
    (tmp_path / "first.csv").write_text("scan,subject,age\na,007,30\nb,008,41\n")
    (tmp_path / "later.csv").write_text("scan,age,site\nb,unknown,Oslo\nz,1,Rome\n")
    ingest(metadata=tmp_path / "first.csv")
    summary = fsdist.annotate(tmp_path / "store", tmp_path / "later.csv")
    assert list(summary.lists.values()) == [["z"]]
    results = fsdist.open_results(tmp_path / "store")
    assert list(results.subject.values) == ["007", "008"]
    assert list(results.age.values) == ["30", "unknown"]
    assert list(results.site.values) == ["", "Oslo"]


def test_prints_without_a_resolution_say_so_until_they_get_one(tmp_path, client):
    source, store = write_ridges(tmp_path / "Training/Live", 3).parent, tmp_path / "store"
    assert (
        "resolution is not known"
        in fsdist.ingest_prints(source, store, client=client).failed["Live/p00"]
    )
    assert fsdist.features(store, client=client).scans == 0
    summary = fsdist.ingest_prints(source, store, ppi=500, pattern="p{finger}", client=client)
    assert (summary.skipped, summary.failed) == (3, {})
    fsdist.features(store, client=client)
    row = read_table(store).loc["Live/p01"]
    assert list(row[["status", "label", "split", "finger", "ppi"]]) == [
        "ok",
        "live",
        "train",
        "01",
        500,
    ]


def test_another_resolution_outdates_the_features(tmp_path, client):
    source, store = write_ridges(tmp_path / "source", 2), tmp_path / "store"
    fsdist.ingest_prints(source, store, ppi=500, client=client)
    fsdist.features(store, client=client)
    fsdist.ingest_prints(source, store, ppi=600, client=client)
    table = read_table(store)
    assert set(table["status"]) == {"pending"}
    assert table["nfiq"].isna().all()


def test_a_blank_print_fails_alone(tmp_path, client):
    source, store = write_ridges(tmp_path / "source", 2), tmp_path / "store"
    Image.new("L", (200, 200), 255).save(source / "blank.png")
    fsdist.ingest_prints(source, store, ppi=500, client=client)
    assert "blank" in fsdist.features(store, client=client).failed["blank"]
    assert list(read_table(store)["status"]) == ["failed", "ok", "ok"]


def test_a_forced_namesake_does_not_inherit_a_label(tmp_path, client):
    options = {"store": tmp_path / "store", "ppi": 500, "client": client}
    (tmp_path / "people.csv").write_text("scan,subject\np00,007\n")
    fsdist.ingest_prints(
        write_ridges(tmp_path / "Live", 1), metadata=tmp_path / "people.csv", **options
    )
    fsdist.ingest_prints(write_ridges(tmp_path / "Fake", 1, first_seed=5), force=True, **options)
    row = read_table(tmp_path / "store").loc["p00"]
    assert (row["label"], row["ppi"]) == ("spoof", 500)
    assert pd.isna(row.get("subject"))


def test_a_corrected_pattern_replaces_its_columns_but_not_the_users(tmp_path, client):
    source, store = write_ridges(tmp_path / "source", 2), tmp_path / "store"
    fsdist.ingest_prints(source, store, ppi=500, pattern="{wrong}0{finger}", client=client)
    (tmp_path / "corrections.csv").write_text("scan,finger\np01,thumb\n")
    fsdist.annotate(store, tmp_path / "corrections.csv")
    for pattern in ("p{finger}", None):
        fsdist.ingest_prints(source, store, pattern=pattern, client=client)
        table = read_table(store)
        assert "wrong" not in table
        assert list(table["finger"]) == ["00", "thumb"]


def test_only_an_ingest_changes_how_files_are_read(tmp_path, ingest, client):
    save(tmp_path / "source/a.npy", 0)
    turned = BUILT_IN[SCANNER].model_copy(update={"axes": "zyx"})
    ingest(scanner=SCANNER)
    with pytest.raises(fsdist.FsdistError, match="Ingest them again"):
        fsdist.screen(tmp_path / "store", scanner=turned, client=client)
    ingest(scanner=turned)
    fsdist.screen(tmp_path / "store", scanner=SCANNER, client=client)
    assert ingest().skipped == 1
    assert stored(tmp_path / "store", "a").shape == (5, 4, 7)


def test_a_repeated_ingest_keeps_calibrated_thresholds(tmp_path, ingest, client):
    save(tmp_path / "source/a.npy", 0)
    ingest(scanner=SCANNER)
    strict = BUILT_IN[SCANNER].model_copy(update={"thresholds": Thresholds(min_clearance_um=99)})
    fsdist.screen(tmp_path / "store", scanner=strict, client=client)
    ingest(scanner=SCANNER)
    assert stored_scanner(Store.open(tmp_path / "store")).thresholds == strict.thresholds


def test_one_file_leaves_the_rows_of_its_siblings(tmp_path, ingest):
    save(tmp_path / "source/b.npy", 0)
    (tmp_path / "source/a.npy").write_bytes(b"broken")
    assert list(ingest(limit=1).failed) == ["a"]
    assert fsdist.status(tmp_path / "store").steps["ingest"]["pending"] == 1
    assert not ingest(limit=1).failed
    ingest("source/b.npy")
    assert read_table(tmp_path / "store")["status"].to_dict() == {"a": "failed", "b": "pending"}


def test_a_scan_that_left_the_source_is_named_and_kept(tmp_path, ingest):
    save(tmp_path / "source/a.npy", 0)
    ingest()
    (tmp_path / "source/a.npy").rename(tmp_path / "source/b.npy")
    assert list(ingest().lists.values()) == [["a"]]
    assert list(read_table(tmp_path / "store").index) == ["a", "b"]


def test_a_namesake_that_another_ingest_stores_meanwhile_is_kept(tmp_path, ingest):
    save(tmp_path / "monday/a.npy", 0)
    first = save(tmp_path / "tuesday/a.npy", 1)

    def overtake(progress):
        if not progress.done:
            ingest("tuesday")

    assert "a different scan" in ingest("monday", progress=overtake).failed["a"]
    np.testing.assert_array_equal(stored(tmp_path / "store", "a"), first)
