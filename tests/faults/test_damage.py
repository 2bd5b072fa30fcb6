import shutil

import pandas as pd
import pytest

import fsdist
from fsdist.store.views.table import read_table
from tests.scans import SCANNER, flip_bit, screened, shard_of, write_ridges

DAMAGE = {
    "missing": lambda file: file.unlink(),
    "truncated": lambda file: file.write_bytes(file.read_bytes()[:1000]),
    "checksum": flip_bit,
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_volume_fails_alone_and_a_new_ingest_mends_it(
    tmp_path, six_volumes, client, fsdist_command, kind
):
    source, undisturbed = six_volumes
    fsdist.ingest_oct(source, tmp_path, scanner=SCANNER, client=client)
    DAMAGE[kind](shard_of(tmp_path, "v02"))
    assert fsdist_command("screen", tmp_path, "--workers", 1).returncode == 1
    table = read_table(tmp_path)
    assert kind in table.loc["v02", "reason"]
    assert table.loc["v02", ["qs1", "quality"]].isna().all()
    pd.testing.assert_frame_equal(table.drop("v02"), undisturbed.drop("v02"))
    assert fsdist.ingest_oct(source, tmp_path, client=client).scans == 1
    assert read_table(tmp_path).loc["v02", "status"] == "pending"
    fsdist.screen(tmp_path, client=client)
    pd.testing.assert_frame_equal(read_table(tmp_path), undisturbed)


def test_a_damaged_slab_of_a_large_volume_fails_that_volume(
    tmp_path, six_volumes, client, monkeypatch
):
    monkeypatch.setattr("fsdist.store.arrays.volumes.SLAB_BYTES", 10**5)
    monkeypatch.setattr("fsdist.runtime.graphs.FAN_OUT_BYTES", 1)
    fsdist.ingest_oct(six_volumes[0], tmp_path, scanner=SCANNER, client=client)
    flip_bit(shard_of(tmp_path, "v04"))
    assert list(fsdist.screen(tmp_path, client=client).failed) == ["v04"]
    assert fsdist.ingest_oct(six_volumes[0], tmp_path, client=client).scans == 1


@pytest.mark.parametrize(
    "files",
    [
        "volumes/*/c.0.0.0",
        "volumes/*/zarr.json",
        "packs/screen/*/c.0",
        "records/screen/*",
        "records/ingest/*",
    ],
)
def test_verify_finds_damage_anywhere_and_the_steps_mend_it(tmp_path, six_volumes, client, files):
    source, undisturbed = six_volumes
    screened(source, tmp_path, client=client)
    assert not fsdist.verify(tmp_path).failed
    flip_bit(min(tmp_path.glob(files)))
    assert fsdist.verify(tmp_path).failed
    unharmed = set(read_table(tmp_path)["status"]) == {"ok"}
    assert unharmed == files.startswith("records/")
    pd.testing.assert_frame_equal(screened(source, tmp_path, client=client), undisturbed)
    assert not fsdist.verify(tmp_path).failed


def test_a_damaged_print_fails_alone_and_is_mended(tmp_path, client):
    source, store = write_ridges(tmp_path / "source", 16), tmp_path / "store"
    fsdist.ingest_prints(source, store, ppi=500, client=client)
    shutil.copytree(store, tmp_path / "intact")
    fsdist.features(tmp_path / "intact", client=client)
    packs = list(store.glob("prints/*/c.0.0.0"))
    flip_bit(packs[0])
    failed = fsdist.features(store, client=client).failed
    assert len(failed) == 1
    assert fsdist.verify(store).failed.keys() == failed.keys()
    assert fsdist.ingest_prints(source, store, client=client).scans == len(failed)
    fsdist.features(store, client=client)
    pd.testing.assert_frame_equal(read_table(store), read_table(tmp_path / "intact"))
    assert not packs[0].exists()


def test_known_damage_is_not_hidden_by_later_runs(tmp_path, six_volumes, client):
    screened(six_volumes[0], tmp_path, client=client)
    flip_bit(shard_of(tmp_path, "v03"))
    fsdist.verify(tmp_path)
    assert list(fsdist.screen(tmp_path).failed) == ["v03"]
    fsdist.screen(tmp_path, scanner="zjut-eifd", limit=1)
    assert "damaged" in read_table(tmp_path).loc["v03", "reason"]
