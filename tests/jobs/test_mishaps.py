"""Everyday mishaps lose, misfile and leak nothing."""

import os
import shutil
import threading
import unicodedata
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from PIL import Image

import fsdist
from fsdist import FsdistError
from fsdist.names import as_file_name
from fsdist.profile.scanner import BUILT_IN
from fsdist.profile.thresholds import Thresholds
from fsdist.store.folder import Store
from fsdist.store.removal import mark_removed
from fsdist.store.views.contents import Contents
from fsdist.store.views.table import read_table
from tests.scans import SCANNER, files_in, flip_bit, save_volume, screened, shard_of, traces

STRICT = BUILT_IN[SCANNER].model_copy(update={"thresholds": Thresholds(min_clearance_um=1e4)})


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def source(tmp_path):
    return tmp_path / "source"


@pytest.fixture
def ingest(source, store, client):
    return lambda at=source, **options: fsdist.ingest_oct(at, store, client=client, **options)


@pytest.fixture
def ingest_prints(source, store, client):
    return lambda at=source, **more: fsdist.ingest_prints(at, store, ppi=500, client=client, **more)


def save_print(file, seed):
    file.parent.mkdir(parents=True, exist_ok=True)
    pixels = np.random.default_rng(seed).integers(0, 255, (40, 30), np.uint8)
    Image.fromarray(pixels).save(file)
    return pixels


def people(**subjects):
    return pd.DataFrame({"scan": list(subjects), "subject": list(subjects.values())})


@pytest.mark.parametrize(
    ("seed", "rows"), [(1, 7), (1, 9), (0, 4)], ids=["other", "longer", "stump"]
)
def test_only_a_longer_capture_or_the_user_replaces_a_scan(source, store, ingest, seed, rows):
    first = save_volume(source / "a.npy", 0)
    ingest(metadata=people(a="p1"))
    second = save_volume(source / "a.npy", seed, (rows, 5, 4))
    assert "--replace" in ingest(metadata=people(a="p2")).failed["a"]
    np.testing.assert_array_equal(fsdist.open_volume(store, "a"), first)
    assert read_table(store).loc["a", "subject"] == "p1"
    assert not ingest(replace=True).failed
    np.testing.assert_array_equal(fsdist.open_volume(store, "a"), second)
    assert pd.isna(read_table(store).loc["a", "subject"])
    assert len(list(store.glob("volumes/*"))) == 1


def test_a_touched_file_is_not_stored_again_and_a_longer_one_keeps_its_subject(
    source, store, ingest
):
    save_volume(source / "a.npy", 0)
    ingest(metadata=people(a="p1"))
    before = files_in(store / "volumes")
    os.utime(source / "a.npy", (1, 1))
    assert not ingest().failed
    assert files_in(store / "volumes") == before
    save_volume(source / "a.npy", 0, (9, 5, 4))
    assert not ingest().failed
    assert read_table(store).loc["a", ["shape", "subject"]].tolist() == ["9x5x4", "p1"]


def test_files_that_swap_names_are_noticed(source, ingest):
    for seed, name in enumerate("ab"):
        save_volume(source / f"{name}.npy", seed)
        os.utime(source / f"{name}.npy", (5, 5))
    ingest()
    for old, new in ("ac", "ba", "cb"):
        (source / f"{old}.npy").rename(source / f"{new}.npy")
    assert sorted(ingest().failed) == ["a", "b"]


def test_removals_at_once_erase_their_own_prints_and_no_other(source, store, ingest_prints):
    prints = {f"p{n:02}": save_print(source / f"p{n:02}.png", n) for n in range(48)}
    ingest_prints()
    for first in range(0, 48, 12):
        names, start = [f"p{first + n:02}" for n in range(3)], threading.Barrier(3)
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(lambda n, go=start: (go.wait(), fsdist.remove(store, [n])), names))
        assert traces(store, *(prints.pop(name).tobytes() for name in names)) == []
    np.testing.assert_array_equal(fsdist.open_prints(store), list(prints.values()))
    assert fsdist.verify(store).failed == {}


def test_a_removal_during_a_run_harms_no_other_print_and_leaves_no_result(
    source, store, ingest_prints, client
):
    prints = [save_print(source / f"p{n:02}.png", n) for n in range(16)]
    ingest_prints()

    def interfere(progress):
        if not progress.done:
            fsdist.remove(store, ["p03"])

    summary = fsdist.apply(store, np.flipud, name="flipped", client=client, progress=interfere)
    assert summary.failed == {}
    assert set(read_table(store)["status"]) == {"ok"}
    assert traces(store, b"p03", prints[3].tobytes()) == []
    assert fsdist.verify(store).failed == {}


def test_annotations_at_once_are_all_kept(source, store, ingest):
    save_volume(source / "a.npy", 0)
    ingest()
    tables = [pd.DataFrame({"scan": ["a"], f"c{n}": n}) for n in range(6)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda table: fsdist.annotate(store, table), tables))
    assert read_table(store).filter(regex=r"^c\d").sort_index(axis=1).iloc[0].tolist() == [
        *range(6)
    ]


@pytest.mark.parametrize(
    "where", ["subject = 7", "subject IN (7, 8)", "7 = trim(subject)", "subject BETWEEN 7 AND 7"]
)
def test_text_is_never_taken_for_a_number(source, store, ingest, where):
    for seed, name in enumerate("abc"):
        save_volume(source / f"{name}.npy", seed)
    ingest(metadata=people(a="007", b="7", c="7.4"))
    for ask in (fsdist.remove, lambda s, where: fsdist.query(s, f"FROM scans WHERE {where}")):
        with pytest.raises(FsdistError, match=r"quotes|explicit"):
            ask(store, where=where)
    assert fsdist.remove(store, where="subject::DOUBLE = 7", dry_run=True).scans == 2
    assert fsdist.remove(store, where="subject = '7'").lists["Removed"] == ["b"]


def test_a_list_in_a_file_chooses_no_one_else(tmp_path, source, store, ingest, monkeypatch):
    def chosen(where):
        return fsdist.remove(store, where=where, dry_run=True).lists["Would be removed"]

    for seed, name in enumerate("abc"):
        save_volume(source / f"{name}.npy", seed)
    ingest(metadata=people(a="007", b="7", c="7.4"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "w.csv").write_text("subject\n7\n")
    for where in (
        "scan IN (SELECT scan FROM scans JOIN 'w.csv' USING (subject))",
        "subject = (SELECT subject FROM 'w.csv')",
        "scan IN (SELECT scan FROM 'w.csv')",
    ):
        with pytest.raises(FsdistError, match=r"all_varchar|not found"):
            chosen(where)
    as_text = "read_csv('w.csv', all_varchar = true)"
    assert chosen(f"subject IN (FROM {as_text})") == ["b"]
    assert chosen(f"EXISTS (FROM {as_text} w WHERE w.subject = scans.subject)") == ["b"]


def test_a_trial_run_does_not_leave_its_subjects_to_another_source(tmp_path, source, store, ingest):
    for seed, file in enumerate([source / "a.npy", source / "b.npy", tmp_path / "other/b.npy"]):
        save_volume(file, seed)
    ingest(metadata=people(a="p1", b="p2"), limit=1)
    ingest(tmp_path / "other")
    assert read_table(store)["subject"].dropna().to_dict() == {"a": "p1"}


def test_a_query_writes_no_file(source, store, ingest, tmp_path):
    save_volume(source / "a.npy", 0)
    ingest()
    pivot, file = "PIVOT scans ON status USING count(*)", tmp_path / "mine.csv"
    for sql in (f"COPY ({pivot}) TO '{file}'", f"{pivot}; COPY scans TO '{file}'"):
        with pytest.raises(FsdistError, match="only reads"):
            fsdist.query(store, sql)
    assert not file.exists()


def test_nothing_is_named_before_it_is_on_the_disk(source, store, ingest, client, monkeypatch):
    unsynced, synced, faults, (fsync, replace) = set(), set(), [], (os.fsync, os.replace)

    def syncing(descriptor):
        fsync(descriptor)
        synced.add(os.fstat(descriptor).st_ino)
        unsynced.discard(os.fstat(descriptor).st_ino)

    def replacing(old, new):
        if str(store) in str(new):
            if os.stat(old).st_ino not in synced or ("records" in str(new) and unsynced):
                faults.append(new)
            unsynced.add(os.stat(os.path.dirname(new)).st_ino)
        replace(old, new)

    monkeypatch.setattr(os, "fsync", syncing)
    monkeypatch.setattr(os, "replace", replacing)
    save_volume(source / "a.npy", 0)
    ingest()
    fsdist.apply(store, np.flipud, name="flipped", client=client)
    assert (faults, unsynced, len(synced) > 10) == ([], set(), True)


def test_a_removed_scans_row_does_not_pass_to_its_namesake(source, store, ingest):
    save_volume(source / "L1.npy", 0)
    save_volume(source / "day2/L1.npy", 1)
    ingest(metadata=people(L1="p1"))
    fsdist.remove(store, ["L1"])
    ingest(metadata=people(L1="p1"))
    with pytest.raises(FsdistError, match="No row"):
        fsdist.annotate(store, people(L1="p1"))
    assert traces(store, b"p1") == []


def test_a_file_that_could_not_be_read_does_not_leave_its_subject_to_a_namesake(
    tmp_path, store, ingest
):
    save_volume(tmp_path / "tuesday/a.npy", 0)
    (tmp_path / "a.npy").write_bytes(b"?")
    ingest(tmp_path / "a.npy", metadata=people(a="p1"))
    ingest(tmp_path / "tuesday")
    assert traces(store, b"p1") == []


def test_a_column_is_one_in_any_case_and_a_blank_clears_it(source, store, ingest):
    save_volume(source / "a.npy", 0)
    save_volume(source / "b.npy", 1)
    ingest(metadata=pd.DataFrame({"scan": ["a", "b"], "Consent": "yes", "site": "Oslo"}))
    fsdist.annotate(store, pd.DataFrame({"scan": ["a", "b"], "consent": ["withdrawn", None]}))
    assert fsdist.remove(store, where="consent = 'withdrawn'").scans == 1
    assert read_table(store).loc["b", ["Consent", "site"]].fillna("").tolist() == ["", "Oslo"]


def test_a_name_is_found_in_either_unicode_form(source, store, ingest):
    composed, decomposed = (unicodedata.normalize(form, "José") for form in ("NFC", "NFD"))
    save_volume(source / f"{decomposed}.npy", 0)
    ingest()
    assert fsdist.remove(store, where=f"scan = '{composed}'", dry_run=True).scans == 1
    assert fsdist.remove(store, [composed]).scans == 1
    with pytest.raises(FsdistError, match="removed before"):
        fsdist.remove(store, [composed])


@pytest.mark.parametrize("in_place", [False, True])
def test_a_removed_scan_is_known_by_its_content(tmp_path, source, store, ingest, client, in_place):
    gone = save_volume(source / "a.npy", 0)
    save_volume(source / "b.npy", 1)
    ingest(in_place=in_place)
    fsdist.remove(store, ["a"])
    named = ingest(tmp_path, in_place=in_place, metadata=people(**{"source/a": "p1"})).lists
    named |= fsdist.apply(store, np.sum, name="total", client=client).lists
    assert ["source/a"] in named.values()
    assert list(read_table(store).index) == ["b", "source/b"]
    assert traces(store, gone.tobytes(), b"p1") == []
    ingest(tmp_path, in_place=in_place, restore=True)
    fsdist.apply(store, np.sum, name="total", client=client)
    assert read_table(store).loc["source/a", "total"] == gone.sum()


def test_a_stored_twin_of_a_removed_scan_stays(source, store, ingest):
    for name in "ab":
        save_volume(source / f"{name}.npy", 0)
    ingest()
    fsdist.remove(store, ["a"])
    ingest(force=True)
    assert list(read_table(store).index) == ["b"]


def test_a_pattern_is_remembered(tmp_path, source, store, ingest_prints):
    save_print(source / "007_1.png", 0)
    ingest_prints(pattern="{subject}_{finger}")
    save_print(source / "007_2.png", 1)
    save_print(tmp_path / "later/007_3.png", 2)
    ingest_prints()
    ingest_prints(tmp_path / "later")
    assert fsdist.remove(store, where="subject = '007'").scans == 3


def test_a_renamed_folder_relabels_and_a_neutral_one_does_not(tmp_path, store, ingest_prints):
    save_print(tmp_path / "Live/007_1.png", 0)
    ingest_prints(tmp_path / "Live", pattern="{subject}_{finger}")
    for old, new in (("Live", "Spoof"), ("Spoof", "backup")):
        ingest_prints((tmp_path / old).rename(tmp_path / new))
        assert read_table(store).iloc[0][["label", "subject"]].tolist() == ["spoof", "007"]


def test_a_prefix_keeps_files_apart(tmp_path, store, ingest):
    for seed, folder in enumerate(["ann", "bo/"]):
        save_volume(tmp_path / folder / "L1.npy", seed)
        ingest(tmp_path / folder / "L1.npy", prefix=folder)
    assert read_table(store)["source_file"].to_dict() == {
        f"{name}/L1": str(tmp_path / name / "L1.npy") for name in ("ann", "bo")
    }


def test_an_ingest_takes_a_condition(source, store, ingest):
    for seed, name in enumerate("ab"):
        save_volume(source / f"{name}.npy", seed)
    ingest(metadata=people(a="yes", b="refused"), where="subject = 'yes'")
    assert list(read_table(store).index) == ["a"]
    assert traces(store, b"refused") == []


def test_verdicts_of_other_thresholds_are_not_shown_and_their_prints_leave(
    tmp_path, six_volumes, store, client
):
    source, prints, png = six_volumes[0] / "v00.npy", tmp_path / "prints", tmp_path / "png"
    for folder in (store, prints, png):
        folder.mkdir(0o755)
    assert screened(source, store, client=client)["accepted"].all()
    fsdist.extract(store, prints, png=png, where="accepted")
    fsdist.export(store, tmp_path / "maps.nc", maps=True)
    closed = [store, prints, png, png / "outer/v00.png", tmp_path / "maps.nc"]
    assert [path for path in closed if path.stat().st_mode & 0o007] == []

    fsdist.ingest_oct(source, store, scanner=STRICT, client=client)
    assert read_table(store).iloc[0][["status", "accepted"]].tolist() == ["pending", False]
    Image.new("L", (9, 9)).save(png / "inner/v00.png")
    fsdist.extract(store, prints, png=png, where="accepted")
    assert (len(read_table(prints)), list(png.rglob("*.png"))) == (0, [png / "inner/v00.png"])
    assert "not from this store" in fsdist.extract(store, png=png).failed["v00"]
    assert Image.open(png / "inner/v00.png").size == (9, 9)


def test_a_run_with_nothing_to_do_writes_nothing(tmp_path, six_volumes, client):
    shutil.copytree(six_volumes[0], tmp_path / "source", ignore=shutil.ignore_patterns("v0[1-5]*"))
    (tmp_path / "source/bad.npy").write_bytes(b"?")
    store, table = tmp_path / "store", people(v00="p1").assign(age=3, seen=True, gap=np.nan)

    def run_all():
        options = {"scanner": SCANNER, "metadata": table, "client": client}
        assert fsdist.ingest_oct(tmp_path / "source", store, **options).failed
        later = [
            fsdist.annotate(store, table),
            fsdist.screen(store, scanner=SCANNER),
            fsdist.extract(store, tmp_path / "prints", png=tmp_path / "png"),
            fsdist.apply(tmp_path / "prints", np.max, name="peak", client=client),
            fsdist.copy(store, tmp_path / "copy"),
            fsdist.verify(store),
        ]
        assert [summary.failed for summary in later] == 6 * [{}]
        return files_in(tmp_path)

    assert run_all() == run_all()
    (store / "results.nc").unlink()
    fsdist.screen(store)
    assert (store / "results.nc").exists()


def test_metadata_keeps_its_types_however_many_columns(source, store, ingest):
    for seed, name in enumerate("ab"):
        save_volume(source / f"{name}.npy", seed)
    ingest()
    typed = {"ok": [True, False], "far": [np.inf, 1], "day": pd.to_datetime(["2026-02-01", None])}
    with warnings.catch_warnings(action="error"):
        fsdist.annotate(store, pd.DataFrame({"scan": ["a", "b"], **typed}))
        fsdist.annotate(store, pd.DataFrame({"scan": ["a"], **{f"c{n}": n for n in range(150)}}))
        assert fsdist.status(store).scans == 2
    sql = "SELECT scan FROM scans WHERE ok AND isinf(far) AND day > '2026-01-01' AND c9 = 9"
    assert fsdist.query(store, sql)["scan"].tolist() == ["a"]
    xr.testing.assert_equal(xr.load_dataset(store / "results.nc"), fsdist.open_results(store))


HARM = {
    "records lost": lambda store: shutil.rmtree(store / "records/metadata"),
    "catalog lost": lambda store: shutil.rmtree(store / "records/ingest"),
    "digit": lambda store: (file := store / "scanner.json").write_text(
        file.read_text().replace("20", "21", 1)
    ),
    "no profile": lambda store: (store / "scanner.json").unlink(),
    "empty marker": lambda store: (store / "fsdist.json").write_bytes(b""),
    "empty run": lambda store: max(store.glob("runs/*")).write_bytes(b""),
    "removal cut short": lambda store: mark_removed(Contents(Store.open(store)), ["a"], None),
}


@pytest.mark.parametrize("harm", HARM)
def test_verify_finds_harm_to_the_small_files_and_the_ingest_mends_it(source, store, ingest, harm):
    voxels = save_volume(source / "a.npy", 0)
    ingest(scanner=SCANNER, metadata=people(a="p1"))
    HARM[harm](store)
    fsdist.status(store)
    assert fsdist.verify(store).failed
    ingest(metadata=people(a="p1"))
    assert fsdist.verify(store).failed == {}
    assert bool(traces(store, voxels.tobytes())) == (harm != "removal cut short")


def test_no_ingest_follows_the_loss_of_the_removals_unnoticed(source, store, ingest):
    save_volume(source / "a.npy", 0)
    ingest()
    fsdist.remove(store, ["a"])
    shutil.rmtree(store / "records/removals")
    with pytest.raises(FsdistError, match="record of removals"):
        ingest()
    assert "records/removals" in fsdist.verify(store).failed
    assert ingest().scans == 1


def test_verify_reads_a_store_that_it_cannot_write_and_clears_false_marks(
    source, store, ingest, monkeypatch
):
    def refuse(*_):
        raise PermissionError

    save_volume(source / "a.npy", 0)
    ingest()
    flip_bit(shard_of(store, "a"))
    with monkeypatch.context() as read_only:
        read_only.setattr(os, "replace", refuse)
        assert list(fsdist.verify(store).failed) == ["a"]
    fsdist.verify(store)
    assert read_table(store).loc["a", "status"] == "failed"
    flip_bit(shard_of(store, "a"))
    assert fsdist.verify(store).failed == {}
    assert read_table(store).loc["a", "status"] == "pending"


@pytest.mark.parametrize(
    ("scan", "on_linux", "on_windows"),
    [
        ("a/../b", "a/%2E./b", "a/%2E%2E/b"),
        ("12:30?/con", "12:30?/con", "12%3A30%3F/%63on"),
        ("console/v1.2", "console/v1.2", "console/v1.2"),
    ],
)
def test_a_scans_name_makes_a_file_that_the_system_allows(scan, on_linux, on_windows):
    assert (as_file_name(scan, "linux"), as_file_name(scan, "win32")) == (on_linux, on_windows)
