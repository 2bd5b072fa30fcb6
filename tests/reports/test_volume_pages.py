import pytest

import fsdist
from fsdist.reports.volumes import pictures
from fsdist.store.views.table import read_table
from testbed.report_pages import enlarge
from tests.reports.pages import in_both_browsers, names, tile, view
from tests.scans import SCANNER, flip_bit, shard_of

IMAGES = "#viewer img[src^='data:image/jpeg']"


def test_the_top_of_the_page_says_what_was_dropped_and_why(opened, volumes):
    tab = opened(volumes)
    assert tab.text("h1") == "3 of 6 scans were dropped"
    for words in ("1 no finger", "1 shaken", "1 lifted", "1 input failed", "Simulated data"):
        assert words in tab.text("#overview")
    assert "broken.npy" in tab.text("#failures")
    tab.click(".shares [data-value=shaken]")
    assert names(tab) == ["shaken4"]


def test_the_table_sorts_both_ways_with_missing_values_last(opened, volumes):
    tab = opened(volumes)
    rising = read_table(volumes)["quality"].dropna().sort_values().index.tolist()
    assert names(tab) == [*rising, "broken"]
    tab.click("#head [aria-sort] button")
    assert names(tab) == [*rising[::-1], "broken"]


@in_both_browsers
def test_a_moved_threshold_shows_which_scans_change_and_can_be_reset(opened, volumes):
    tab = opened(volumes)
    good = read_table(volumes).query("accepted")["quality"].sort_values()
    # Firefox's number fields drop the last digits, so no scan may lie right on the threshold.
    tab.fill("#threshold-number", f"{good.iloc[:2].mean():.6f}")
    assert tab.texts("#tiles b") == ["4", "2", "1"]
    tab.click("#tiles .tile", 2)
    assert names(tab) == [good.index[0]]
    assert "Low quality" in tab.text("#body")
    tab.click("#reset")
    assert tab.texts("#tiles b") == ["3", "3", "0"]

    tab.fill("#threshold-number", "")
    tab.run("one('#threshold-number').focus()")
    tab.press(*"150")
    assert tab.text("#reset").startswith("Trying 100 ")


@in_both_browsers
def test_a_click_shows_bscans_with_their_layers_both_prints_and_the_motion(opened, volumes):
    tab = opened(volumes, pictures=True)
    view(tab, "none0")
    for caption in (
        "B-scan",
        "Along y",
        "Outer print",
        "Inner print",
        "Inner clarity",
        "Motion g(y)",
    ):
        assert caption in tab.text("#viewer-pictures")
    widths = "return Promise.all(all(value).map((i) => i.decode().then(() => i.naturalWidth)))"
    assert tab.run(widths, IMAGES) == [120, 120, 120, 47, 47, 120]
    assert len(tab.run(widths, "#viewer .overlay")) == 4
    assert tab.texts("#viewer .past") == []
    tab.press("l")
    assert tab.run("return all('#viewer .overlay').every((lines) => !lines.checkVisibility())")


@in_both_browsers
def test_back_closes_the_viewer_and_the_list_keeps_its_place(opened, random_store):
    tab = opened(random_store("volumes", 1))
    tab.click("#body tr:last-child th")
    tab.press("ArrowRight", "ArrowRight")
    last = tab.text("#viewer-name")
    tab.run("history.back()")
    tab.wait_for("!one('#viewer').open && one('.last-seen')")
    assert (tab.text("#range"), names(tab)[1]) == ("26\N{EN DASH}50 of 200", last)
    assert tab.run("return document.activeElement.title") == last
    assert tab.run("return document.activeElement.getBoundingClientRect().top > 0")

    tab.click("#body th")
    tab.press("Escape")
    tab.wait_for("!history.state")  # so no step of Back is spent on a viewer that has closed


def test_a_narrow_screen_shows_everything_or_says_where_it_is(opened, random_store):
    tab = opened(random_store("volumes", 1), pictures=2)
    tab.page.set_viewport_size({"width": 390, "height": 700})
    tab.fill("#threshold-number", "60")
    assert tab.run("return document.documentElement.scrollWidth") == 390
    assert tab.run("return one('#jump').clientWidth") > 80
    tab.fill("#jump", "scans")
    assert 0 < tab.run("return one('#scans').getBoundingClientRect().top") < 150
    assert tab.run("return one('#scans .sideways').checkVisibility()")
    assert tab.run("return all('#groups th button').every((b) => b.scrollWidth <= b.clientWidth)")
    tab.click(".thumbnail")
    assert tab.run("const v = one('#viewer'); v.scrollTop = 300; return v.scrollTop") == 300
    tab.press("Escape")
    tab.click(".thumbnail", 1)
    assert tab.run("return [one('#viewer').open, one('#viewer').scrollTop]") == [True, 0]


def test_a_store_whose_scans_were_all_removed_says_so(opened, volumes, copy_of):
    store = copy_of(volumes)
    fsdist.remove(store, where="true")
    assert opened(store, pictures=True).text("h1") == "There are no scans"


def test_a_report_to_share_has_no_image_no_layer_and_no_path(opened, volumes, tmp_path):
    tab = opened(volumes)
    view(tab, "none0")
    assert "fsdist show STORE none0" in tab.text("#viewer")
    data = tab.run("return JSON.parse(one('#data').textContent)")
    assert data["pictures"] == {}
    assert "source_file" not in [column["name"] for column in data["columns"]]
    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert ";base64" not in text
    assert str(volumes) not in text


def test_volumes_past_the_reading_budget_get_bscans_and_then_only_a_command(
    opened, volumes, monkeypatch
):
    monkeypatch.setattr(pictures, "_WHOLE_READ_BYTES", 0)
    monkeypatch.setattr(pictures, "_PART_READ_BYTES", 9 * 10**6)
    tab = opened(volumes, pictures=True)
    assert len(tab.texts(".thumbnail")) == 2
    tab.click("#body th button:not(.pictured)")
    assert tab.texts("#viewer img") == []
    assert f"fsdist show {volumes} " in tab.text("#command")
    tab.click("#close")
    tab.click(".thumbnail")
    assert tab.text("#viewer figcaption").count("B-scan ") == 3
    assert "Along y" not in tab.text("#viewer")


@pytest.mark.parametrize(
    ("limit", "headline"), [(0, "6 scans, not yet screened"), (1, "of 1 scan was dropped")]
)
def test_an_unfinished_store_says_so_and_still_shows_its_scans(
    opened, volume_source, tmp_path, client, limit, headline
):
    store = tmp_path / "store"
    fsdist.ingest_oct(volume_source, store, scanner=SCANNER if limit else None, client=client)
    if limit:
        fsdist.screen(store, limit=limit, client=client)
    tab = opened(store, pictures=True)
    assert headline in tab.text("h1")
    assert tab.text(f"#overview {tile('pending')} b") == str(6 - limit)
    view(tab, "shaken4")
    assert len(tab.texts(IMAGES)) == 4


def test_a_store_in_which_all_failed_lists_the_cause(opened, tmp_path, client):
    (tmp_path / "source").mkdir()
    for name in ("left thumb", "b", "7"):
        (tmp_path / f"source/{name}.npy").write_bytes(b"\x93NUMPY")
    fsdist.ingest_oct(tmp_path / "source", tmp_path / "store", client=client)
    tab = opened(tmp_path / "store", pictures=True)
    assert tab.text("h1") == "Every scan failed"
    assert tab.texts(".cause summary b") == ["3"]
    view(tab, "b")
    assert "b.npy" in tab.text("#viewer .problem")


def test_damaged_arrays_spoil_only_their_own_pictures(opened, volumes, copy_of):
    store = copy_of(volumes)
    flip_bit(shard_of(store, "none1"))
    for pack in store.glob("packs/screen/*/c.0"):
        flip_bit(pack)
    tab = opened(store, pictures=True)
    assert "none1: It cannot be drawn" in tab.text("#overview .problem")
    assert len(tab.texts(".thumbnail")) == 5
    view(tab, "none0")
    assert "maps are damaged" in tab.text("#viewer")


def test_a_report_on_100000_scans_is_under_25_megabytes_and_finds_each(
    opened, volumes, copy_of, tmp_path
):
    store = copy_of(volumes)
    enlarge(store, 100_000)
    tab = opened(store, pictures=True)
    assert (tmp_path / "report.html").stat().st_size < 25e6
    assert "of 100,000" in tab.text("#range")
    last = read_table(store).index[-1]
    tab.fill("#search", last)
    assert names(tab) == [last]
