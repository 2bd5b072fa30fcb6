import base64
import zlib

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

import fsdist
from fsdist.oct.quality.verdict import DEFECTS
from fsdist.reports.choosing import affordable, by_interest
from fsdist.reports.columns import fit_columns, pack_column, size_of
from fsdist.reports.page import percent
from fsdist.reports.volume_story import volume_story
from fsdist.reports.volume_views import screened_catalog, telling_rows, view_volumes
from fsdist.store import volumes as stored_volumes
from fsdist.store.contents import Contents
from fsdist.store.folder import Store
from fsdist.store.table import read_table
from tests.scans import SCANNER, SHAPE, screened

numbers = st.lists(st.floats(-1e15, 1e15, allow_subnormal=False) | st.just(np.nan), min_size=1)


def unpacked(packed):
    planes = np.frombuffer(zlib.decompress(base64.b64decode(packed["numbers"])), np.uint8)
    return planes.reshape(8, -1).T.copy().view("<f8").ravel()


@given(numbers)
def test_metadata_is_packed_exactly_and_measurements_to_four_digits(values):
    column = pd.Series(values, dtype=float)
    np.testing.assert_array_equal(unpacked(pack_column("badge", column)), values)
    np.testing.assert_allclose(unpacked(pack_column("qs1", column)), values, rtol=5e-5)


def test_text_is_ranked_in_natural_order():
    column = pd.Series(["s10", None, "S2", "s1"], dtype="str")
    np.testing.assert_array_equal(unpacked(pack_column("site", column)), [2, np.nan, 1, 0])


def test_the_bulkiest_metadata_gives_way_and_results_never_do():
    noise = pd.Series(np.random.default_rng(0).random(1000))
    columns = [pack_column("qs1", noise), pack_column("a", noise), pack_column("b", noise.round())]
    assert fit_columns(columns, sum(map(size_of, columns)))[1] == []
    assert fit_columns(columns, sum(map(size_of, columns)) - 1)[1] == ["a"]
    assert fit_columns(columns, 0) == (columns[:1], ["a", "b"])


@given(st.lists(st.tuples(st.sampled_from(["none", "shaken", "lifted"]), st.floats(0, 100))))
def test_the_first_pictures_show_the_closest_call_of_every_outcome(scans):
    table = pd.DataFrame(scans, columns=["outcome", "score"]).astype({"score": float})
    order = by_interest(table["outcome"], table["score"], 50)
    margins = (table["score"] - 50).abs().set_axis(table["outcome"])
    closest = margins.groupby("outcome").min().to_dict()
    assert margins.iloc[order[: len(closest)]].to_dict() == closest
    assert sorted(order) == table.index.tolist()


def test_a_pack_counts_once_against_the_reading_budget():
    catalog = pd.DataFrame({"_pack": ["a", "a", None, "b"], "_pack_bytes": [10, 10, None, 10]})
    assert len(affordable(catalog, 1, budget=23)) == 3


def test_every_defect_has_an_outcome_and_every_threshold_a_column(volumes):
    table = read_table(volumes)
    story = volume_story(table, None)
    assert set(DEFECTS) <= story.meanings.keys()
    assert story.limits.keys() <= set(table.columns)


def test_a_few_among_many_are_neither_none_nor_all():
    shares = (0, 1e-5, 0.125, 1 - 1e-5, 1)
    assert list(map(percent, shares)) == ["0%", "<0.1%", "12.5%", ">99.9%", "100%"]


@given(st.integers(1, 300), st.integers(0, 99))
def test_some_bscan_shows_the_skin_however_little_there_is(count, place):
    depth = np.full((count // 3, 2), np.nan)
    depth[place * len(depth) // 100 :][:1] = 7
    rows = telling_rows(count, {"outer_depth": depth})
    assert set(rows) <= set(range(count))
    assert not len(depth) or place * len(depth) // 100 in [row // 3 for row in rows]


def test_a_view_in_slabs_has_the_true_layers_and_the_prints_of_the_whole_volume(
    tmp_path, monkeypatch, client
):
    monkeypatch.setattr(stored_volumes, "SLAB_BYTES", 2**19)
    volume, truth = fsdist.simulate_volume(1, "none", SCANNER, SHAPE)
    (tmp_path / "source").mkdir()
    np.save(tmp_path / "source/a.npy", volume)
    screened(tmp_path / "source", tmp_path / "store", client=client)
    store = Store.open(tmp_path / "store")
    catalog = screened_catalog(Contents(store))
    assert catalog["_chunk_rows"].item() < 30

    [(_, view)] = view_volumes(store, catalog, whole=["a"])
    for section in view.sections:
        axis = "yx".index(section.fixed)
        true_depth = truth.outer_depth.take(section.at, axis)[1::3]
        assert np.nanmedian(np.abs(section.layers["outer_depth"] - true_depth)) < 1.5
        voxels = volume.take(section.at, axis).T
        assert np.corrcoef(section.image.ravel(), voxels.ravel())[0, 1] > 0.95
    whole = fsdist.extract_prints(volume, SCANNER)
    np.testing.assert_allclose(view.extraction.inner_print, whole["inner_print"], atol=1)
