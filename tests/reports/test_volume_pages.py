import pandas as pd
import pytest
from playwright.sync_api import expect

import fsdist
from fsdist.reports import pictures
from fsdist.store.table import read_table
from testbed.report_pages import enlarge
from tests.scans import SCANNER, flip_bit, shard_of


def names(page):
    return page.locator("#body th")


def view(page, scan):
    names(page).get_by_text(scan, exact=True).click()
    return page.locator("#viewer")


def test_the_top_of_the_page_says_what_was_dropped_and_why(opened, volumes):
    page = opened(volumes)
    expect(page.locator("h1")).to_have_text("3 of 6 scans were dropped")
    for words in ("1 no finger", "1 shaken", "1 lifted", "1 input failed", "Simulated data"):
        expect(page.locator("#overview")).to_contain_text(words)
    expect(page.locator("#failures")).to_contain_text("broken.npy")
    page.locator(".tile[data-outcome=shaken]").click()
    expect(names(page)).to_have_text(["shaken4"])


def test_the_table_sorts_both_ways_with_missing_values_last(opened, volumes):
    page = opened(volumes, pictures=False)
    rising = read_table(volumes)["quality"].dropna().sort_values().index.tolist()
    expect(names(page)).to_have_text([*rising, "broken"])
    page.locator("#head").get_by_text("Quality").click()
    expect(names(page)).to_have_text([*rising[::-1], "broken"])


def test_search_takes_words_and_comparisons_together(opened, volumes):
    page = opened(volumes, pictures=False)
    for query, found in {
        "NORTH quality < 50": ["no_finger3"],
        "site=south shak": ["shaken4"],
        "failed": ["broken"],
        "site=sou": [],
    }.items():
        page.fill("#search", query)
        expect(names(page)).to_have_text(found)


def test_a_breakdown_counts_the_dropped_scans_of_each_value(opened, volumes):
    page = opened(volumes, pictures=False)
    page.select_option("#group-by", "site")
    rows = [row.split()[:4] for row in page.locator("#groups tr").all_inner_texts()]
    assert rows[:2] == [["south", "2", "2", "100%"], ["north", "4", "1", "25%"]]
    page.locator("#groups").get_by_text("south").click()
    expect(names(page)).to_have_count(2)


def test_the_bars_of_a_histogram_list_every_scan_once(opened, volumes):
    page = opened(volumes, pictures=False)
    listed = []
    for bar in page.locator("#histograms figure", has_text="Quality").first.locator(".bin").all():
        bar.click()
        expect(page.locator("#filter")).to_contain_text(bar.text_content().splitlines()[0])
        listed += names(page).all_inner_texts()
    assert sorted(listed) == read_table(volumes)["quality"].dropna().index.tolist()


def test_a_moved_threshold_shows_which_scans_change_and_can_be_reset(opened, volumes):
    page = opened(volumes, pictures=False)
    good = read_table(volumes).query("accepted")["quality"].sort_values()
    page.fill("#threshold-number", repr(float(good.iloc[1])))
    expect(page.locator("#tiles .tile b")).to_have_text(["4", "2", "1"])
    page.locator("#tiles").get_by_text("Changed").click()
    expect(names(page)).to_have_text([good.index[0]])
    expect(page.locator("#body")).to_contain_text("Low quality")
    page.click("#reset")
    expect(page.locator("#tiles .tile b")).to_have_text(["3", "3", "0"])


def test_a_click_shows_bscans_with_their_layers_both_prints_and_the_motion(opened, volumes):
    viewer = view(opened(volumes), "none0")
    for caption in ("B-scan", "Along y", "Outer print", "Inner print", "Motion g(y)"):
        expect(viewer).to_contain_text(caption)
    widths = viewer.locator("img").evaluate_all(
        "(all) => Promise.all(all.map((image) => image.decode().then(() => image.naturalWidth)))"
    )
    assert widths == [120, 120, 120, 47, 47, 120]
    layers = viewer.locator("path.outer_depth, path.inner_depth")
    assert [line.bounding_box()["width"] > 200 for line in layers.all()] == [True] * 8
    viewer.press("l")
    expect(layers.first).to_be_hidden()


def test_marks_outlast_a_reload_and_are_saved_as_a_table(opened, volumes, tmp_path):
    page = opened(volumes, pictures=False)
    page.fill("#search", "none")
    expect(names(page)).to_have_count(3)
    first, second, third = names(page).all_inner_texts()
    view(page, first)
    for key in ("b", "g", "g", "u", "Escape"):
        page.keyboard.press(key)
    page.reload()
    expect(page.locator("#tiles .tile", has_text="Against your marks").locator("b")).to_have_text(
        "1"
    )
    with page.expect_download() as download:
        page.get_by_text("Save 2 marks").click()
    marks = pd.read_csv(download.value.path(), index_col="scan")["mark"]
    assert marks.to_dict() == {first: "bad", second: "good"}
    assert third not in marks


def test_calibrate_takes_the_saved_marks(opened, volumes, copy_of, tmp_path):
    store = copy_of(volumes)
    enlarge(store, 25)
    page = opened(store, pictures=False)
    names(page).first.click()
    for quality in read_table(store)["quality"].dropna().sort_values():
        page.keyboard.press("g" if quality >= 50 else "b")
    page.click("#close")
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(tmp_path / "marks.csv")
    fsdist.calibrate(store, tmp_path / "profile.toml", marks=tmp_path / "marks.csv")
    fsdist.screen(store, scanner=tmp_path / "profile.toml", workers=1)
    assert read_table(store)["accepted"].loc[["none0", "shaken4"]].tolist() == [True, False]


def test_a_store_whose_scans_were_all_removed_says_so(opened, volumes, copy_of):
    store = copy_of(volumes)
    fsdist.remove(store, where="true")
    expect(opened(store).locator("h1")).to_have_text("There are no scans")


def test_a_report_to_share_has_no_image_no_layer_and_no_path(opened, volumes, tmp_path):
    page = opened(volumes, pictures=False)
    expect(view(page, "none0")).to_contain_text("fsdist show STORE none0")
    assert page.evaluate("JSON.parse(document.getElementById('data').textContent).pictures") == {}
    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "data:image" not in text
    assert str(volumes) not in text


def test_volumes_past_the_reading_budget_get_bscans_and_then_only_a_command(
    opened, volumes, monkeypatch
):
    monkeypatch.setattr(pictures, "_WHOLE_READ_BYTES", 0)
    monkeypatch.setattr(pictures, "_PART_READ_BYTES", 9 * 10**6)
    page = opened(volumes)
    expect(page.locator(".thumbnail")).to_have_count(2)
    page.locator("#body th button:not(.pictured)").first.click()
    expect(page.locator("#viewer img")).to_have_count(0)
    expect(page.locator("#command")).to_contain_text(f"fsdist show {volumes} ")
    page.click("#close")
    page.locator(".thumbnail").first.click()
    expect(page.locator("#viewer img")).to_have_count(3)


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
    page = opened(store)
    expect(page.locator("h1")).to_contain_text(headline)
    expect(page.locator(".tile[data-outcome=pending] b")).to_have_text(str(6 - limit))
    expect(view(page, "shaken4").locator("img")).to_have_count(4)


def test_a_store_in_which_all_failed_lists_the_cause(opened, tmp_path, client):
    (tmp_path / "source").mkdir()
    for number in range(3):
        (tmp_path / f"source/{number}.npy").write_bytes(b"\x93NUMPY")
    fsdist.ingest_oct(tmp_path / "source", tmp_path / "store", client=client)
    page = opened(tmp_path / "store")
    expect(page.locator("h1")).to_have_text("Every scan failed")
    expect(page.locator(".cause summary b")).to_have_text(["3"])
    expect(view(page, "1")).to_contain_text("damaged")


def test_damaged_arrays_spoil_only_their_own_pictures(opened, volumes, copy_of):
    store = copy_of(volumes)
    flip_bit(shard_of(store, "none1"))
    for pack in store.glob("packs/screen/*/c.0"):
        flip_bit(pack)
    page = opened(store)
    expect(page.locator("#overview .problem")).to_contain_text("none1: It cannot be drawn")
    expect(page.locator(".thumbnail")).to_have_count(5)
    expect(view(page, "none0")).to_contain_text("layer maps are damaged")


def test_a_report_on_100000_scans_is_under_25_megabytes_and_finds_each(
    opened, volumes, copy_of, tmp_path
):
    store = copy_of(volumes)
    enlarge(store, 100_000)
    page = opened(store)
    assert (tmp_path / "report.html").stat().st_size < 25e6
    expect(page.locator("#range")).to_contain_text("of 100,000")
    last = read_table(store).index[-1]
    page.fill("#search", last)
    expect(names(page)).to_have_text([last])


def test_nothing_overflows_a_narrow_screen(opened, volumes):
    page = opened(volumes)
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
