import json
import shutil
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import fsdist
from fsdist.jobs.matching import pairings, tiles
from fsdist.profile.scanner import Scanner
from fsdist.store.arrays import pairs
from fsdist.store.digests import scan_key
from fsdist.store.folder import Store
from fsdist.store.views.table import read_table
from testbed.planted_prints import Print, simulated_prints, with_faults, write_database


def ingest(prints, folder, store):
    fsdist.ingest_prints(folder, store, metadata=write_database(folder, prints))
    return store


def compared(summary):
    (note,) = [note for note in summary.notes if note.startswith("Pairs compared")]
    return int(note.rpartition(" ")[2].rstrip(".").replace(",", ""))


def scores_in(path):
    table = pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)
    return table.set_index(["probe", "reference"]).sort_index()


@pytest.fixture(scope="module", autouse=True)
def small_blocks():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tiles, "_BLOCK_SCANS", (7, 7))
        yield


@pytest.fixture(scope="module")
def prints():
    """Five fingers four times each with a fault of each kind, and a blank image."""
    blank = Print("blank", "f00000", np.full((200, 200), 255, np.uint8), planted="unmatched")
    return [*with_faults(list(simulated_prints(5, 4)), 0, swaps=1, copies=1, doubles=1), blank]


@pytest.fixture(scope="module")
def audited(prints, tmp_path_factory):
    folder = tmp_path_factory.mktemp("audited")
    fsdist.audit(ingest(prints, folder / "files", folder / "store"))
    return folder / "store"


@pytest.fixture
def store(audited, tmp_path):
    return shutil.copytree(audited, tmp_path / "store")


def test_the_audit_finds_what_was_planted_and_nothing_else(audited):
    table = read_table(audited)
    assert table["finding"].to_dict() == table["planted"].to_dict()
    suspects = table[table["finding_with"].notna()]
    assert set(suspects["finding"]) == {"copy", "mislabelled", "two_names"}
    assert (suspects["finding_with"].str[:6] == suspects.index.str[:6]).all()
    assert table.groupby("finger_group").size().sort_values().tolist() == [1, 4, 4, 4, 4, 5]
    assert table["copy_group"].nunique() == len(table) - 1


def test_its_corrections_mend_the_names_without_comparing_again(store, prints):
    assert read_table(store)["finger"].to_dict() == {each.scan: each.finger for each in prints}
    fsdist.annotate(store, store / "corrections.csv")
    summary = fsdist.audit(store)
    assert summary.counts == {"with no finding": 20, "copy": 1, "unmatched": 1}
    assert compared(summary) == 0
    assert not (store / "corrections.csv").exists()


def test_an_audit_with_nothing_to_do_writes_nothing(store):
    def files():
        return {path: path.stat().st_mtime_ns for path in store.rglob("*") if path.is_file()}

    fsdist.audit(store)  # a copied store may publish its table anew
    before = files()
    assert fsdist.audit(store).scans == 0
    assert files() == before


def test_an_audit_of_some_scans_speaks_only_of_those(store):
    fsdist.audit(store, where="scan < 'f00002'")
    table = read_table(store)
    assert (table["finding"].notna() == (table.index < "f00002")).all()
    fsdist.audit(store)
    assert read_table(store)["finding"].notna().all()


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_all_pairs_come_once_with_the_score_of_compare(store, prints, tmp_path, suffix):
    fsdist.match(store, path := tmp_path / f"scores{suffix}", all=True)
    scores, by_name = scores_in(path), {each.scan: each for each in prints}
    assert scores.index.tolist() == list(combinations(sorted(by_name), 2))
    for (probe, reference), row in scores.iloc[::23].iterrows():
        one, other = by_name[probe], by_name[reference]
        assert row["score"] == fsdist.compare(one.image, other.image, 500)
        assert row["mated"] == (one.finger == other.finger)


def test_by_default_every_mated_pair_comes_with_a_sample(store, tmp_path, monkeypatch):
    monkeypatch.setattr(pairings, "_OTHERS", (60, 60))
    fsdist.match(store, tmp_path / "some.csv")
    fsdist.match(store, tmp_path / "all.csv", all=True)
    some, every = scores_in(tmp_path / "some.csv"), scores_in(tmp_path / "all.csv")
    assert some.index.is_unique
    assert some.equals(every.loc[some.index])
    assert some["mated"].sum() == every["mated"].sum()
    assert 40 < (~some["mated"]).sum() < 90


def test_a_new_batch_costs_only_its_own_pairs(store, prints, tmp_path, client):
    ingest([prints[0]._replace(scan=prints[0].scan + "b")], tmp_path / "more", store)
    summary = fsdist.audit(store, client=client)
    assert (summary.scans, summary.skipped, compared(summary)) == (1, 22, 22)
    assert read_table(store).loc[prints[0].scan + "b", "finding_with"] == prints[0].scan


def test_a_lost_or_damaged_tile_is_made_again(store, tmp_path):
    fsdist.match(store, tmp_path / "before.csv", all=True)
    lost, damaged, *_ = sorted((store / pairs.TILES).iterdir())
    lost.unlink()
    damaged.write_bytes(damaged.read_bytes()[:-40])
    assert 0 < compared(fsdist.match(store, tmp_path / "after.csv", all=True)) <= 49
    assert scores_in(tmp_path / "after.csv").equals(scores_in(tmp_path / "before.csv"))


def test_a_replaced_scan_loses_its_old_scores(store, prints, tmp_path):
    fsdist.annotate(store, pd.DataFrame({"scan": [prints[0].scan], "ppi": [900]}))
    assert compared(fsdist.audit(store)) == 21
    assert read_table(store).loc[prints[0].scan, "finding"] == "unmatched"


def test_remove_erases_a_scans_scores_and_every_mention(store, tmp_path):
    scan = read_table(store).query("finding == 'mislabelled'")["finding_with"].iloc[0]
    opened = Store.open(store)
    seats = pairs.seated(pairs.read_blocks(opened))
    ((block, place),) = [(name, at) for name, at, seat in seats if seat.key == scan_key(scan)]
    fsdist.remove(store, [scan])

    assert not (store / "corrections.csv").exists()
    assert scan not in read_table(store)["finding_with"].tolist()
    assert scan_key(scan) not in json.dumps(pairs.read_blocks(opened))
    for names in pairs.stored_tiles(opened):
        scores = pairs.tile_in(opened.read(pairs.tile_key(*names)))["scores"]
        assert scores.any()
        assert not any(scores.take(place, axis).any() for axis in (0, 1) if names[axis] == block)
    assert compared(fsdist.match(store, tmp_path / "scores.csv", all=True)) == 0
    assert len(scores_in(tmp_path / "scores.csv")) == 21 * 20 // 2


def test_two_stores_are_matched_against_each_other_and_resume(store, prints, tmp_path):
    other = ingest(prints[:9], tmp_path / "files", tmp_path / "other")
    path = tmp_path / "scores.parquet"

    def stop(progress):
        if progress.step == "pairs" and progress.done > 100:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fsdist.match(store, path, all=True, against=other, progress=stop)
    assert not path.exists()
    assert compared(fsdist.match(store, path, all=True, against=other)) < 22 * 9 - 50
    assert [each.name for each in tmp_path.glob("scores*")] == [path.name]
    fsdist.match(store, tmp_path / "sample.parquet", against=other)
    scores = scores_in(path)
    assert len(scores) == 22 * 9
    assert scores.equals(scores_in(tmp_path / "sample.parquet"))
    assert scores.loc[(prints[1].scan, prints[1].scan), "mated"]


def test_a_dry_run_changes_nothing_and_a_limit_takes_few(prints, tmp_path):
    store = ingest(prints[:4], tmp_path / "files", tmp_path / "store")
    before = sorted(tmp_path.rglob("*"))
    assert "Pairs to compare: 6." in fsdist.audit(store, dry_run=True).notes
    assert fsdist.match(store, tmp_path / "scores.csv", dry_run=True).scans == 4
    assert sorted(tmp_path.rglob("*")) == before
    summary = fsdist.audit(store, limit=3)
    assert (summary.scans, summary.left, compared(summary)) == (3, 1, 3)


def test_the_study_uses_the_matcher_and_rates_a_users_column(store):
    table = read_table(store)
    blur = np.where(table["planted"] == "none", np.arange(len(table)), 99)
    fsdist.annotate(store, pd.DataFrame({"scan": table.index, "blur": blur}))
    study = fsdist.study_matching(store, lower_is_better=["blur"], threshold=15)
    curve = study.curves.query("score == 'blur'")
    assert curve["error"].iloc[0] > 0.2
    assert curve["error"].iloc[1] == 0


def test_volumes_are_audited_by_their_prints(prints, tmp_path, client):
    (source := tmp_path / "files").mkdir()
    coarse = Scanner(voxel_um={"y": 50, "x": 50, "z": 10}, cover_glass=False)
    for seed, (name, touch) in enumerate({"a1": 0, "a2": 2, "b": 4}.items()):
        ridges = prints[touch].image[70:-70, 40:-40]
        volume, _ = fsdist.simulate_volume(seed, "none", coarse, (210, 200, 160), ridges=ridges)
        np.save(source / f"{name}.npy", volume)
    np.save(source / "b_cut.npy", volume[:-21])
    fsdist.ingest_oct(source, store := tmp_path / "store", scanner=coarse, client=client)
    fsdist.audit(store, client=client)
    table = read_table(store)
    assert table["finding"].tolist() == ["none", "none", "none", "copy"]
    assert table["finger_group"].factorize()[0].tolist() == [0, 0, 1, 1]


def test_a_scan_that_cannot_be_matched_is_named_and_stops_nothing(store, tmp_path):
    ingest([Print("long", "f", np.zeros((2100, 80), np.uint8))], tmp_path / "more", store)
    summary = fsdist.audit(store)
    assert "limit is 4" in summary.failed["long"]
    assert sum(summary.counts.values()) == 22
    assert any("fewer than 6 minutiae" in note and note.endswith(": 1.") for note in summary.notes)


def test_a_wrong_name_for_the_scores_is_refused_before_any_work(store):
    with pytest.raises(fsdist.FsdistError, match=r"\.csv or \.parquet"):
        fsdist.match(store, "scores.xlsx")


def test_a_store_on_s3_is_audited_and_forgets_a_removed_scan(prints, s3, tmp_path):
    store = ingest(prints[:3], tmp_path / "files", f"{s3}/store")
    assert compared(fsdist.audit(store)) == 3
    fsdist.remove(store, [prints[0].scan])
    assert compared(fsdist.match(store, f"{s3}/scores.parquet", all=True)) == 0
    assert len(list(pairs.seated(pairs.read_blocks(Store.open(store))))) == 2


def test_the_commands_work_on_a_store_of_the_first_release(released, fsdist_command):
    audit = fsdist_command("audit", released / "prints", "--json")
    assert sum(json.loads(audit.stdout)["counts"].values()) > 1, audit.stderr
    match = fsdist_command("match", released / "prints", released / "scores.csv", "--all")
    assert "Pairs compared: 0." in match.stderr


def flip_a_bit(folder):
    path = max(
        (each for each in folder.rglob("*") if each.is_file()), key=lambda p: p.stat().st_size
    )
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def test_a_print_that_cannot_be_read_is_named_and_the_rest_are_audited(store):
    shutil.rmtree(store / "pairs")
    flip_a_bit(store / "prints")
    summary = fsdist.audit(store)
    (reason,) = summary.failed.values()
    assert "could not be checked for copies" in reason
    assert summary.counts["mislabelled"] == 2


def test_damaged_templates_are_made_again_after_verify(store):
    shutil.rmtree(store / "pairs")
    flip_a_bit(store / "packs")
    with pytest.raises(fsdist.FsdistError, match="fsdist verify"):
        fsdist.audit(store)
    fsdist.verify(store)
    assert fsdist.audit(store).counts["mislabelled"] == 2
