import base64
import zlib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fsdist
from fsdist.drawing.scans import OUTER
from fsdist.reports.page.columns import fit_columns, pack_column, shortened, size_of
from fsdist.reports.story.choosing import by_interest
from fsdist.reports.story.failures import causes_of
from fsdist.reports.story.findings import Pair, audit_of
from fsdist.reports.story.stored import affordable, located
from fsdist.reports.story.wording import percent
from fsdist.reports.volumes.pictures import telling_rows, volume_pictures
from fsdist.reports.volumes.story import volume_story
from fsdist.store.arrays import volumes as stored_volumes
from fsdist.store.folder import Store
from fsdist.store.views.contents import Contents
from fsdist.store.views.table import read_table
from fsdist.variables.variable import Variable
from tests.scans import SCANNER, SHAPE, screened


def packed(values, name="a", **options):
    return pack_column(pd.Series(values), Variable(name), **options)


def unpacked(packed):
    planes = np.frombuffer(zlib.decompress(base64.b64decode(packed["numbers"])), np.uint8)
    return planes.reshape(8, -1).T.copy().view("<f8").ravel()


@given(st.lists(st.floats(), min_size=1))
def test_numbers_are_packed_exactly(values):
    np.testing.assert_array_equal(unpacked(packed(values)), values)


@given(st.integers(-(10**6), 10**6), st.floats(-2, 2) | st.just(0), st.integers(1, 6))
def test_a_shortened_number_compares_as_the_whole_one_does(steps, offset, decimals):
    bound, value = steps / 10**decimals, (steps + offset) / 10**decimals
    [short] = shortened(np.array([value]), decimals) / 10**decimals
    assert np.sign(short - bound) == np.sign(value - bound)


def test_text_is_ranked_in_natural_order_and_long_numbers_stay_apart():
    np.testing.assert_array_equal(unpacked(packed(["s10", None, "S2", "s1"])), [2, np.nan, 1, 0])
    np.testing.assert_array_equal(unpacked(packed([2**60 + 1, 2**60])), [1, 0])


def test_the_bulkiest_metadata_gives_way_and_results_never_do():
    noise = np.random.default_rng(0).random(1000)
    columns = [packed(noise, "qs1", is_result=True), packed(noise), packed(noise.round(), "b")]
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


def test_a_pack_counts_once_against_the_reading_budget(volumes):
    contents = Contents(Store.open(volumes))
    scans = located(contents, contents.readable.index, ["screen"])
    packs = sum(shard.chunk_bytes for shard in {each.places[0].shard for each in scans})
    assert len(affordable(scans, lambda scan: 10, packs + 60)) == 6
    assert len(affordable(scans, lambda scan: 10, packs + 59)) == 5


def test_a_small_field_is_not_held_to_the_area_of_a_whole_finger(volumes):
    limits = volume_story(read_table(volumes), None).limits
    assert "usable_share" in limits
    assert "usable_area_mm2" not in limits
    assert limits["ridge_period_um"].keys() == {"least", "most"}


def test_a_few_among_many_are_neither_none_nor_all():
    shares = (0, 1e-5, 0.0625, 0.125, 1 - 1e-5, 1)
    assert list(map(percent, shares)) == ["0%", "<0.1%", "6.3%", "12.5%", ">99.9%", "100%"]


@pytest.mark.parametrize("name", ["{}", "left thumb {}", "day one/{} (copy)", "é'{}"])
@pytest.mark.parametrize(
    "reason", ["ingest: {}.png is empty", "ingest: /my scans/{}: it is empty", "no file '{}'"]
)
def test_failures_that_differ_only_in_the_scans_name_have_one_cause(name, reason):
    scans = [name.format(letter * 2) for letter in "abcdefghijklmnopqrstuvwxyz"]
    [cause] = causes_of(pd.Series([reason.format(scan) for scan in scans], scans))
    assert len(cause.scans) == 26


def test_no_failure_is_left_out_however_many_causes_there_are():
    reasons = pd.Series({f"s{n}": "it is " + "very " * n + "odd" for n in range(30)})
    causes = causes_of(reasons)
    assert sorted(scan for cause in causes for scan in cause.scans) == sorted(reasons.index)
    assert causes[-1].summary == "Other causes"


def test_a_suspect_pair_is_shown_once_and_so_is_a_finger_with_two_names():
    rows = {
        "a1": ("a", "two_names", "b1", 5),
        "a2": ("a", "two_names", "b1", 9),
        "b1": ("b", "two_names", "a2", 9),
        "c1": ("c", "copy", "c2", 8),
        "c2": ("c", "copy", "c1", 8),
        "d1": ("d", "mislabelled", "elsewhere", 3),
        "e1": ("e", "unmatched", None, None),
        "f1": ("f", None, None, None),
    }
    columns = ["subject", "finding", "finding_with", "finding_score"]
    audit = audit_of(pd.DataFrame.from_dict(rows, "index", columns=columns))
    expected = [("two_names", "a2", "b1"), ("copy", "c1", "c2"), ("mislabelled", "d1", "elsewhere")]
    assert audit.pairs == [Pair(*pair) for pair in expected]
    assert audit.suspects == (6, 7)


@given(st.integers(1, 300), st.integers(0, 99))
def test_some_bscan_shows_the_skin_however_little_there_is(count, place):
    depth = np.full((count // 3, 2), np.nan)
    depth[place * len(depth) // 100 :][:1] = 7
    rows = telling_rows(count, np.isfinite(depth))
    assert set(rows) <= set(range(count))
    assert not len(depth) or place * len(depth) // 100 in [row // 3 for row in rows]


def test_a_picture_in_slabs_has_the_true_layers_and_the_prints_of_the_whole_volume(
    tmp_path, monkeypatch, client
):
    monkeypatch.setattr(stored_volumes, "SLAB_BYTES", 2**19)
    volume, truth = fsdist.simulate_volume(1, "none", SCANNER, SHAPE)
    (tmp_path / "source").mkdir()
    np.save(tmp_path / "source/a.npy", volume)
    screened(tmp_path / "source", tmp_path / "store", client=client)
    contents = Contents(Store.open(tmp_path / "store"))
    assert contents.catalog["_chunk_rows"].item() < 30

    [(_, picture)] = volume_pictures(contents, contents.catalog.index, 1)
    panels = {panel.title: panel for row in picture.rows for panel in row}
    cuts = [panel for title, panel in panels.items() if title.startswith(("B-scan", "Along"))]
    assert len(cuts) == 4
    for cut in cuts:
        at, axis = int(cut.title.split()[-1]), int(cut.title.startswith("Along"))
        [line] = (each for each in cut.strokes if each.pen.colour == OUTER and each.pen.legend)
        drawn = line.points[:, 1] * SHAPE[2] - 0.5
        assert np.nanmedian(np.abs(drawn - truth.outer_depth.take(at, axis)[1::3])) < 1.5
        assert np.corrcoef(cut.image.ravel(), volume.take(at, axis).T.ravel())[0, 1] > 0.95
    whole = fsdist.extract_prints(volume, SCANNER)
    np.testing.assert_allclose(panels["Inner print"].image, whole["inner_print"], atol=1)
