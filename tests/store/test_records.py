from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fsdist
from fsdist.errors import DamagedData, FsdistError
from fsdist.store.digests import content_hasher, digest_of, scan_key
from fsdist.store.folder import Store
from fsdist.store.records.rows import Records, as_rows
from tests.scans import flip_bit


def new_store(folder):
    store = Store.open_or_plan(folder, "oct")
    store.create()
    return store


writers = st.integers(0, 2)
actions = st.lists(st.tuples(writers, st.none() | st.sampled_from("abcd")), max_size=15)


@given(actions)
def test_the_newest_row_counts_however_writers_append_and_merge(tmp_path_factory, actions):
    store = new_store(tmp_path_factory.mktemp("store"))
    records = [Records(store, "step") for _ in range(3)]
    expected = {}
    for value, (writer, scan) in enumerate(actions):
        if scan is None:
            records[writer].merge()
        else:
            records[writer].append(as_rows([{"scan": scan, "value": value}]))
            expected[scan] = value
    rows = Records(store, "step").read()
    assert (rows["value"].to_dict() if len(rows) else {}) == expected


def test_writers_that_race_lose_no_row(tmp_path):
    store = new_store(tmp_path)

    def write(writer):
        records = Records(store, "step")
        for number in range(10):
            records.append(as_rows([{"scan": f"{writer}/{number}"}]))
            records.merge()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, range(4)))
    assert len(Records(store, "step").read()) == 40


def test_a_long_run_keeps_few_files(tmp_path):
    records = Records(new_store(tmp_path), "step")
    for number in range(130):
        records.append(as_rows([{"scan": str(number)}]))
    assert len(list(tmp_path.glob("records/step/*.parquet"))) < 40
    assert len(Records(records.store, "step").read()) == 130


def test_a_damaged_record_is_read_from_its_twin_or_not_at_all(tmp_path):
    store = new_store(tmp_path)
    Records(store, "step").append(as_rows([{"scan": "a", "value": 1.0}]))
    file, twin = sorted(tmp_path.glob("records/step/*"))
    flip_bit(file)
    assert Records(store, "step").read()["value"].to_dict() == {"a": 1}
    assert len(fsdist.verify(tmp_path).failed) == 1
    assert file.read_bytes() == twin.read_bytes()
    flip_bit(file)
    flip_bit(twin)
    with pytest.raises(DamagedData, match=file.name):
        Records(store, "step").read()
    assert len(fsdist.verify(tmp_path).failed) == 2
    assert Records(store, "step").read().empty


def test_a_store_is_not_made_among_other_files(tmp_path):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(FsdistError, match="not empty"):
        Store.open_or_plan(tmp_path, "oct")


def test_a_store_of_a_later_format_is_refused(tmp_path):
    (tmp_path / "fsdist.json").write_text('{"format": 99, "kind": "oct"}')
    with pytest.raises(FsdistError, match="Upgrade fsdist"):
        Store.open(tmp_path)


def test_a_new_store_is_closed_to_other_users(tmp_path):
    new_store(tmp_path / "store")
    assert (tmp_path / "store").stat().st_mode & 0o007 == 0


def test_the_digests_that_stores_hold_never_change():
    assert scan_key("subject-07/L1-3") == "40b27f32afd3de363e97d3de"
    assert digest_of({"method": 1}) == "298816d772278b10"
    assert content_hasher((2, 3), "uint8").hexdigest() == "1cc4d78312c941f44ab0775da7818ee3"
