"""Scans that stay where they are, and copies of stores."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import fsdist
from fsdist.store.views.table import read_table
from tests.scans import SCANNER, save_volume, traces, write_ridges


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def ingest(tmp_path, store, client):
    def run(source="source", **options):
        return fsdist.ingest_oct(tmp_path / source, store, in_place=True, client=client, **options)

    return run


@pytest.fixture
def total(store, client):
    return lambda **options: fsdist.apply(store, np.sum, name="total", client=client, **options)


def test_the_verdicts_are_those_of_a_copy_and_copy_makes_it_one(
    tmp_path, store, ingest, six_volumes, client
):
    source, undisturbed = shutil.copytree(six_volumes[0], tmp_path / "source"), six_volumes[1]
    ingest(scanner=SCANNER)
    fsdist.screen(store, where="scan < 'v04'", client=client)
    assert traces(store, np.load(source / "v02.npy")[50].tobytes()) == []
    assert not fsdist.copy(store, tmp_path / "full", client=client).failed
    shutil.rmtree(source)
    assert fsdist.screen(tmp_path / "full", client=client).scans == 2
    table = read_table(tmp_path / "full").assign(source_file=undisturbed["source_file"])
    pd.testing.assert_frame_equal(table, undisturbed)
    assert fsdist.verify(tmp_path / "full").failed == {}


@pytest.mark.parametrize("was_read", [False, True])
def test_a_changed_source_gives_no_result_and_takes_no_ones_place(
    tmp_path, store, ingest, total, was_read
):
    save_volume(tmp_path / "source/a.npy", 0)
    ingest()
    if was_read:
        total()
    second = save_volume(tmp_path / "source/a.npy", 1)
    assert "has changed" in total(force=True).failed["a"]
    with pytest.raises(fsdist.ScanError, match="has changed"):
        fsdist.open_volume(store, "a")[:2].load()
    assert "--replace" in ingest().failed["a"]
    ingest(replace=True)
    assert not total().failed
    assert read_table(store).loc["a", "total"] == second.sum()


def test_verify_holds_a_source_to_its_digest(tmp_path, store, ingest, client):
    file = tmp_path / "source/a.npy"
    save_volume(file, 0)
    ingest()
    assert fsdist.verify(store, client=client).failed == {}
    before = file.stat()
    with file.open("r+b") as opened:
        opened.seek(-1, os.SEEK_END)
        opened.write(b"\xff")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "has changed" in fsdist.verify(store, client=client).failed["a"]


@pytest.mark.parametrize("move", [os.rename, shutil.copytree])
def test_a_source_that_moved_is_pointed_to_again_and_keeps_its_results(
    tmp_path, store, ingest, total, client, move
):
    voxels = save_volume(tmp_path / "source/a.npy", 0)
    ingest()
    total()
    move(tmp_path / "source", tmp_path / "moved")
    shutil.rmtree(tmp_path / "source", ignore_errors=True)
    assert "is gone" in fsdist.verify(store, client=client).failed["a"]
    assert not ingest("moved").failed
    assert total().skipped == 1
    np.testing.assert_array_equal(fsdist.open_volume(store, "a"), voxels)
    files = fsdist.remove(store, ["a"]).lists["Ingested in place, so these files stay"]
    assert [os.path.exists(file) for file in files] == [True]


def test_a_stored_copy_is_never_given_up_and_a_plain_ingest_makes_one(
    tmp_path, store, ingest, client
):
    voxels = save_volume(tmp_path / "source/a.npy", 0)
    ingest()
    fsdist.ingest_oct(tmp_path / "source", store, client=client)
    ingest(force=True)
    shutil.rmtree(tmp_path / "source")
    np.testing.assert_array_equal(fsdist.open_volume(store, "a"), voxels)


def test_prints_in_place_give_the_same_pixels_and_features(tmp_path, client):
    source = write_ridges(tmp_path / "source", 3)
    for name in ("copied", "pointed"):
        options = {"ppi": 500, "in_place": name == "pointed", "client": client}
        fsdist.ingest_prints(source, tmp_path / name, **options)
        fsdist.features(tmp_path / name, client=client)
    assert not (tmp_path / "pointed/prints").exists()
    for opened in (fsdist.open_prints, fsdist.open_results):
        xr.testing.assert_equal(opened(tmp_path / "pointed"), opened(tmp_path / "copied"))


def test_a_colleagues_copy_holds_nothing_of_the_others_and_follows_removals(
    tmp_path, store, client
):
    source, small = write_ridges(tmp_path / "source", 4), tmp_path / "small"
    table = pd.DataFrame({"scan": [f"p0{n}" for n in range(4)], "site": ["A", "A", "A", "secret"]})
    fsdist.ingest_prints(source, store, ppi=500, metadata=table, client=client)
    fsdist.apply(store, np.fliplr, name="mirrored", client=client)
    whole = fsdist.open_results(store, maps=True).load()
    fsdist.copy(store, small, where="site = 'A'")
    pd.testing.assert_frame_equal(read_table(small), read_table(store)[:3])
    copied = fsdist.open_results(small, maps=True)["mirrored"]
    np.testing.assert_array_equal(copied, whole["mirrored"][:3, :152])
    assert traces(small, b"secret", whole["mirrored"][3, 9].values.astype("u1").tobytes()) == []
    fsdist.remove(store, ["p00"])
    assert fsdist.copy(store, small, where="site = 'A'").scans == 0
    assert traces(small, b"p00") == []
    with pytest.raises(fsdist.FsdistError, match="not a copy"):
        fsdist.copy(small, store)


def test_a_copy_follows_consent_replacements_and_removals(tmp_path, store, ingest, client):
    def copied():
        fsdist.copy(store, tmp_path / "copy", where="consent = 'yes'", client=client)
        return list(read_table(tmp_path / "copy").index)

    volumes = [save_volume(tmp_path / f"source/{name}.npy", n) for n, name in enumerate("abc")]
    table = pd.DataFrame({"scan": ["a", "b", "c", "x/c"], "consent": "yes"})
    ingest(metadata=table)
    assert copied() == ["a", "b", "c"]
    stranger = np.concatenate([volumes[1][:1], save_volume(tmp_path / "source/b.npy", 9)[1:]])
    np.save(tmp_path / "source/b.npy", stranger)
    assert "b" in ingest().failed  # its first B-scan alone does not make it the same
    ingest(replace=True, metadata=table)
    fsdist.annotate(store, pd.DataFrame({"scan": ["a"], "consent": "withdrawn"}))
    fsdist.remove(store, ["c"])
    ingest("source/c.npy", prefix="x", metadata=table)
    assert copied() == ["b"]
    np.testing.assert_array_equal(fsdist.open_volume(tmp_path / "copy", "b"), stranger)
    assert traces(tmp_path / "copy", *(volume.tobytes() for volume in volumes)) == []
