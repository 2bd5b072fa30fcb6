import numpy as np
import pandas as pd
import pytest
import xarray as xr
from distributed import Client

import fsdist
from fsdist.profile.scanner import BUILT_IN
from fsdist.store.views.table import read_table
from tests.scans import SCANNER, screened, write_volumes


@pytest.fixture
def store(tmp_path, six_volumes, client):
    screened(six_volumes[0], tmp_path / "store", client=client)
    return tmp_path / "store"


def test_the_job_gives_what_assess_gives(store, six_volumes):
    alone = fsdist.assess(np.load(six_volumes[0] / "v03.npy"), SCANNER)
    stored = fsdist.open_results(store, maps=True).sel(scan="v03", drop=True)
    for name in alone.data_vars:
        np.testing.assert_array_equal(stored[name].values, alone[name].values, err_msg=name)
    np.testing.assert_array_equal(stored.y, alone.y)


@pytest.mark.parametrize("slab_bytes", [10**5, 10**6])
def test_a_volume_that_fans_out_gets_the_same_results(
    tmp_path, six_volumes, client, monkeypatch, slab_bytes
):
    source, undisturbed = six_volumes
    monkeypatch.setattr("fsdist.store.arrays.volumes.SLAB_BYTES", slab_bytes)
    monkeypatch.setattr("fsdist.runtime.graphs.FAN_OUT_BYTES", 1)
    pd.testing.assert_frame_equal(screened(source, tmp_path / "store", client=client), undisturbed)
    assert fsdist.screen(tmp_path / "store", force=True, dry_run=True).tasks >= 2 * 6


def test_a_second_run_does_nothing_unless_forced(store, client):
    assert fsdist.screen(store, client=client).skipped == 6
    packs = set(store.glob("packs/screen/*"))
    assert fsdist.screen(store, force=True, client=client).scans == 6
    assert packs.isdisjoint(store.glob("packs/screen/*"))


def test_a_trial_run_leaves_the_rest_pending(tmp_path, six_volumes, client):
    fsdist.ingest_oct(six_volumes[0], tmp_path / "store", scanner=SCANNER, client=client)
    assert fsdist.screen(tmp_path / "store", limit=2).left == 4
    results = fsdist.open_results(tmp_path / "store")
    pending = results.sel(scan=results.status == "pending")
    assert results.accepted.dtype == bool
    assert len(pending.scan) == 4
    assert not pending.accepted.any()
    assert pending.qs1.isnull().all()
    assert fsdist.status(tmp_path / "store").steps["screen"] == {
        "done": 2,
        "pending": 4,
        "failed": 0,
    }


def test_another_voxel_size_outdates_the_results(store, client):
    other = BUILT_IN[SCANNER].model_copy(update={"dead_zone_um": 1.0})
    assert fsdist.screen(store, scanner=other, dry_run=True).scans == 6
    assert set(read_table(store)["status"]) == {"ok"}
    fsdist.screen(store, scanner=other, limit=1, client=client)
    assert list(read_table(store)["status"]) == ["ok"] + 5 * ["pending"]


def test_new_thresholds_change_verdicts_without_the_voxels(store, client):
    assert read_table(store)["accepted"].any()
    for shard in store.glob("volumes/*/c.0.0.0"):
        shard.unlink()
    profile = BUILT_IN[SCANNER].model_dump()
    profile["thresholds"]["min_clearance_um"] = 1e4
    assert not fsdist.screen(store, scanner=fsdist.Scanner(**profile), client=client).failed
    assert not read_table(store)["accepted"].any()


def test_other_shapes_need_a_named_scanner_and_odd_ones_are_named(tmp_path, client):
    source = write_volumes(tmp_path / "source", 2)
    np.save(source / "odd.npy", np.zeros((9, 9, 9), np.uint8))
    fsdist.ingest_oct(source, tmp_path / "store", client=client)
    with pytest.raises(fsdist.FsdistError, match="--scanner"):
        fsdist.screen(tmp_path / "store", client=client)
    summary = fsdist.screen(tmp_path / "store", scanner=SCANNER, client=client)
    assert list(summary.lists.values()) == [["odd (9x9x9)"]]


def test_plain_xarray_opens_the_same_described_results(store):
    with xr.open_dataset(store / "results.nc") as published:
        xr.testing.assert_equal(published, fsdist.open_results(store))
        for variable in published.variables.values():
            assert variable.attrs["description"]
            assert variable.attrs["units"]


def test_maps_are_read_only_when_used(store):
    for pack in store.glob("packs/screen/*/c.0"):
        pack.unlink()
    results = fsdist.open_results(store, maps=True)
    assert results.outer_depth.shape == (6, 40, 40)
    with pytest.raises(fsdist.ScanError, match="missing"):
        results.outer_depth[0].load()


def test_each_run_is_recorded(store):
    ingest, screen = fsdist.status(store).runs
    assert (ingest["step"], screen["step"], screen["scans"]) == ("ingest", "screen", 6)
    assert screen["versions"]["fsdist"] == fsdist.__version__
    assert screen["seconds"] > 0
    assert "method" in screen["settings"]


def test_the_real_scan_is_screened_end_to_end(real_data, tmp_path, client):
    fsdist.ingest_oct(real_data / "oct/scans", tmp_path, scanner="zjut-eifd", client=client)
    fsdist.screen(tmp_path, client=client)
    result = fsdist.open_results(tmp_path, maps=True).sel(scan="DA-1F-L1-2")
    assert (result.status, result.defect) == ("ok", "too_small")
    assert (result.inner_depth - result.outer_depth).compute().median() > 20


def test_a_default_client_of_the_user_does_no_harm(tmp_path, six_volumes, client):
    with Client(client.cluster, set_as_default=True) as default:
        table = screened(six_volumes[0], tmp_path / "store", client=default)
        fsdist.export(tmp_path / "store", tmp_path / "results.nc")
    pd.testing.assert_frame_equal(table, six_volumes[1])


def test_odd_metadata_still_publishes(store, tmp_path):
    (tmp_path / "odd.csv").write_text("scan,kg/m2,Größe,.\nv00,21.5,groß,x\n", encoding="utf-8")
    fsdist.annotate(store, tmp_path / "odd.csv")
    with xr.open_dataset(store / "results.nc") as published:
        assert published["kg_m2"][0] == 21.5
