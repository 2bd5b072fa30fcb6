import numpy as np
import pandas as pd
import pytest
from PIL import Image

import fsdist
from fsdist.store.digests import scan_key
from fsdist.store.views.table import read_table
from tests.scans import SCANNER, screened, traces, write_ridges


def test_a_removed_volume_leaves_no_trace_and_spares_the_others(tmp_path, six_volumes, client):
    source, undisturbed = six_volumes
    store = tmp_path / "store"
    (tmp_path / "people.csv").write_text("scan,subject\nv02,withdrawn\nv03,stays\n")
    screened(source, store, client=client)
    fsdist.annotate(store, tmp_path / "people.csv")
    maps = fsdist.open_results(store, maps=True).outer_depth.load()
    needles = [maps.sel(scan="v02").values.tobytes(), scan_key("v02").encode(), b"withdrawn"]
    needles.append(np.load(source / "v02.npy")[50].tobytes())
    assert all(traces(store, needle) for needle in needles)

    assert fsdist.remove(store, where="subject = 'withdrawn'").scans == 1

    assert traces(store, *needles) == []
    pd.testing.assert_frame_equal(
        read_table(store).drop(columns="subject"), undisturbed.drop("v02")
    )
    assert fsdist.open_results(store, maps=True).outer_depth.equals(maps.drop_sel(scan="v02"))


def test_a_removed_print_leaves_its_pack_and_any_older_one(tmp_path, client):
    source, store = write_ridges(tmp_path / "source", 24), tmp_path / "store"
    older = np.asarray(Image.open(source / "p01.png")).tobytes()
    fsdist.ingest_prints(source, store, ppi=500, client=client)
    write_ridges(source, 2, first_seed=50)
    fsdist.ingest_prints(source, store, replace=True, client=client)
    newer = np.asarray(Image.open(source / "p01.png")).tobytes()
    assert traces(store, newer)
    fsdist.remove(store, ["p01"])
    assert traces(store, older, newer) == []
    summary = fsdist.features(store, client=client)
    assert (summary.scans, summary.failed) == (23, {})


def test_a_removed_scan_comes_back_only_on_request(tmp_path, six_volumes, client):
    options = {"source": six_volumes[0], "store": tmp_path, "scanner": SCANNER, "client": client}
    fsdist.ingest_oct(**options)
    fsdist.remove(tmp_path, ["v00"])
    assert list(fsdist.ingest_oct(**options, force=True).lists.values()) == [["v00"]]
    assert "v00" not in read_table(tmp_path).index
    assert fsdist.ingest_oct(**options, restore=True).scans == 1
    assert "v00" in read_table(tmp_path).index


def test_a_misspelt_name_or_a_dry_run_removes_nothing(tmp_path, six_volumes, client):
    fsdist.ingest_oct(six_volumes[0], tmp_path, client=client)
    with pytest.raises(fsdist.FsdistError, match="no scan v9"):
        fsdist.remove(tmp_path, ["v00", "v9"])
    assert fsdist.remove(tmp_path, where="true", dry_run=True).scans == 6
    assert len(read_table(tmp_path)) == 6


def test_a_store_still_works_when_its_last_scan_is_removed(tmp_path, six_volumes, client):
    screened(six_volumes[0], tmp_path, client=client)
    fsdist.remove(tmp_path, where="true")
    with pytest.raises(fsdist.FsdistError, match="nothing was removed"):
        fsdist.remove(tmp_path, where="true")
    assert fsdist.screen(tmp_path).scans == fsdist.verify(tmp_path).scans == 0
    assert fsdist.open_results(tmp_path).sizes["scan"] == fsdist.status(tmp_path).scans == 0
    assert not list(tmp_path.glob("volumes/*")) + list(tmp_path.glob("packs/*/*"))


def test_a_print_is_removed_even_if_its_pack_has_lost_its_document(tmp_path, client):
    source, store = write_ridges(tmp_path / "source", 16), tmp_path / "store"
    fsdist.ingest_prints(source, store, ppi=500, client=client)
    for document in store.glob("prints/*/zarr.json"):
        document.write_bytes(b"")
    fsdist.remove(store, ["p00"])
    assert traces(store, np.asarray(Image.open(source / "p00.png")).tobytes()) == []
    assert not fsdist.verify(store).failed


def test_a_subject_is_removed_also_from_what_a_trial_run_left(tmp_path, client):
    source, store = write_ridges(tmp_path / "source", 3), tmp_path / "store"
    (tmp_path / "people.csv").write_text("scan,subject\np00,withdrawn\np02,withdrawn\n")
    options = {"ppi": 500, "client": client}
    fsdist.ingest_prints(source, store, metadata=tmp_path / "people.csv", limit=1, **options)
    assert fsdist.remove(store, where="subject = 'withdrawn'").scans == 2
    assert traces(store, b"withdrawn") == []
    fsdist.ingest_prints(source, store, **options)
    assert list(read_table(store).index) == ["p01"]
