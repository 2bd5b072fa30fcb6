"""What release 0.1.0 stored opens, whole."""

import json

import numpy as np
import pandas as pd
import pytest

import fsdist
from fsdist.store.views.table import read_table


def files_in(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize("name", ["oct", "prints", "extracted"])
def test_every_cell_of_the_table_is_there_and_reading_changes_nothing(released, name):
    before = files_in(released)
    then = pd.read_parquet(released / f"{name}.parquet").set_index("scan")
    pd.testing.assert_frame_equal(read_table(released / name)[then.columns], then)
    assert fsdist.verify(released / name).failed == {}
    assert fsdist.status(released / name).scans == len(then)
    stored = {file: content for file, content in before.items() if file.name != "results.nc"}
    assert stored.items() <= files_in(released).items()


def test_volumes_prints_maps_and_features_open(released):
    maps = fsdist.open_results(released / "oct", maps=True)
    for name, then in np.load(released / "maps.npz").items():
        np.testing.assert_array_equal(maps[name], then, err_msg=name)
    volume = fsdist.open_volume(released / "oct", "v1").load()
    assert (volume.shape, volume.z[1].item(), bool(volume.any())) == ((60, 54, 150), 10, True)
    extracted = fsdist.open_prints(released / "extracted").sel(scan="inner/v0")
    np.testing.assert_array_equal(extracted, maps["inner_print"].sel(scan="v0"))

    prints = fsdist.open_prints(released / "prints")
    for scan, total in pd.read_csv(released / "pixel-sums.csv").itertuples(index=False):
        one = prints.sel(scan=scan)
        assert int(one[: int(one["rows"]), : int(one["columns"])].sum()) == total
    assert np.isfinite(fsdist.open_features(released / "prints", "texture")).all()


def test_status_names_the_newer_method_until_the_store_is_screened_again(released):
    assert "screen" in fsdist.status(released / "oct").outdated
    assert fsdist.screen(released / "oct").scans == 2
    assert "screen" not in fsdist.status(released / "oct").outdated
    assert fsdist.features(released / "prints", limit=1).scans == 0


def test_a_store_goes_on_being_used_and_then_has_the_new_format(released, tmp_path, client):
    store = released / "prints"
    before = fsdist.open_prints(store).load()
    gone, *kept = before["scan"].values
    fsdist.annotate(store, pd.DataFrame({"scan": kept, "consent": True}))
    fsdist.remove(store, [gone])
    assert json.loads((store / "fsdist.json").read_text())["format"] == 2
    assert before.sel(scan=gone).values[100].tobytes() not in b"".join(files_in(store).values())
    assert fsdist.verify(store).failed == {}
    fsdist.copy(store, tmp_path / "copy", client=client)
    for place in (store, tmp_path / "copy"):
        np.testing.assert_array_equal(fsdist.open_prints(place), before.sel(scan=kept))
        assert read_table(place)[["consent", "subject", "liveness"]].notna().all(axis=None)


def test_a_scan_that_it_removed_stays_out(released, tmp_path, client):
    np.save(tmp_path / "v2.npy", np.zeros((3, 3, 3)))
    summary = fsdist.ingest_oct(tmp_path / "v2.npy", released / "oct", client=client)
    assert (summary.scans, list(summary.lists.values())) == (0, [["v2"]])


def test_its_metadata_takes_corrections_and_keeps_names_that_results_now_have(released):
    fsdist.annotate(released / "oct", pd.DataFrame({"scan": ["v0"], "Subject": ["8"]}))
    table = read_table(released / "oct")
    assert table["subject"].dropna().to_dict() == {"v0": "8", "v1": "7"}
    assert table.loc["v1", ["age", "model", "finding"]].tolist() == [41.5, "X1", "scar"]


@pytest.mark.parametrize("file", ["scanner.json", "fsdist.json"])
@pytest.mark.parametrize("content", [None, b""])
def test_a_lost_document_is_named_with_its_cure(released, file, content):
    store, path = released / "oct", released / "oct" / file
    profile = json.loads((store / "scanner.json").read_text())["profile"]
    before = read_table(store)
    path.unlink() if content is None else path.write_bytes(content)
    with pytest.raises(fsdist.FsdistError, match=rf"{file}.*`fsdist (verify|screen)"):
        read_table(store)
    assert file in fsdist.verify(store).failed
    if file == "scanner.json":
        fsdist.screen(store, scanner=fsdist.Scanner(**profile))
    assert read_table(store)["subject"].equals(before["subject"])
    assert fsdist.verify(store).failed == {}


def test_a_changed_digit_in_its_profile_is_found(released):
    file = released / "oct/scanner.json"
    file.write_text(file.read_text().replace('"z": 10', '"z": 18'))
    assert "scanner.json" in fsdist.verify(released / "oct").failed
