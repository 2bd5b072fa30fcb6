"""No mark is lost, and none is given by mistake."""

import io
import shutil

import pandas as pd

import fsdist
from fsdist.locations import filesystem
from fsdist.store.views.table import read_table
from testbed.report_pages import enlarge
from tests.reports.pages import in_both_browsers, names, view
from tests.scans import SCANNER

pytestmark = in_both_browsers


def mark(tab, scan, word):
    tab.fill("#search", f"scan={scan}")
    tab.click(f"#body .marks .{word}")
    tab.fill("#search", "")


def shown(tab):
    script = """return all("#body [aria-pressed=true]").map((mark) => {
      return [texts("th", mark.closest("tr"))[0], mark.textContent] })"""
    return dict(tab.run(script))


def saved(tab, button="#save"):
    _, content = tab.download(button)
    return (
        pd.read_csv(io.BytesIO(content), index_col="scan", keep_default_na=False)
        .iloc[:, 0]
        .to_dict()
    )


def annotate(store, **marks):
    fsdist.annotate(store, pd.DataFrame({"scan": list(marks), "Mark": list(marks.values())}))


def test_two_tabs_keep_each_others_marks(opened, visit, volumes, tmp_path):
    first, second = opened(volumes), visit((tmp_path / "report.html").as_uri())
    mark(first, "none0", "good")
    mark(second, "none1", "bad")
    mark(first, "none2", "bad")
    marks = {"none0": "good", "none1": "bad", "none2": "bad"}
    second.wait_for("one('#save').textContent === 'Save 3 marks'")
    assert saved(first) == shown(second) == shown(first.reload()) == marks


def test_marks_follow_a_moved_store_and_not_its_old_place(
    opened, volumes, volume_source, copy_of, client
):
    store = copy_of(volumes)
    mark(opened(store), "none0", "bad")
    moved = shutil.move(store, store.with_name("moved"))
    fsdist.ingest_oct(volume_source, store, scanner=SCANNER, limit=4, client=client)
    other = opened(store)
    assert "none0" in names(other)
    assert shown(other) == {}
    assert shown(opened(moved)) == {"none0": "bad"}


def test_the_newer_mark_wins_whether_it_is_the_stores_or_the_browsers(opened, volumes, copy_of):
    store = copy_of(volumes)
    before = opened(store)
    for scan in ("none0", "none1"):
        mark(before, scan, "good")
    annotate(store, none0="Bad", none2=" GOOD", shaken4="unsure")
    mark(before, "none2", "bad")
    fsdist.annotate(store, pd.DataFrame({"scan": ["none1"], "site": ["east"]}))
    tab = opened(store)
    assert shown(tab) == {"none0": "bad", "none1": "good", "none2": "bad"}
    assert "replaced 1 of this browser's" in tab.text("#mark-notes")
    tab.click("#mark-notes button")
    assert shown(tab)["none0"] == "good"


def test_a_mark_that_changed_after_saving_outlasts_the_saved_one(opened, volumes, copy_of):
    store = copy_of(volumes)
    tab = opened(store)
    mark(tab, "none0", "good")
    marks = saved(tab)
    mark(tab, "none0", "bad")
    annotate(store, **marks)
    assert shown(opened(store)) == {"none0": "bad"}


def test_a_mark_taken_away_on_either_side_stays_away(opened, volumes, copy_of, tmp_path):
    store = copy_of(volumes)
    mark(opened(store), "none0", "good")
    annotate(store, none0="good", none1="bad")
    tab = opened(store)
    mark(tab, "none1", "bad")
    assert saved(tab) == {"none0": "good", "none1": ""}
    annotate(store, none0=None, none1=None)
    assert shown(opened(store)) == {}


def test_a_report_on_some_scans_saves_the_other_marks_too_and_says_so(opened, volumes, copy_of):
    store = copy_of(volumes)
    whole = opened(store)
    for scan in ("none0", "none1"):
        mark(whole, scan, "good")
    annotate(store, none1="bad")
    part = opened(store, where="site = 'south'")
    mark(part, "shaken4", "bad")
    assert "also hold 1 mark made here" in part.text("#mark-notes")
    assert "store has 1 mark on scans outside" in part.text("#mark-notes")
    assert part.download("#save")[0] == "marks-part.csv"
    assert saved(part) == {"none0": "good", "shaken4": "bad"}


def test_the_mark_of_a_removed_scan_is_not_saved(opened, volumes, copy_of):
    store = copy_of(volumes)
    tab = opened(store)
    for scan in ("none0", "none1"):
        mark(tab, scan, "good")
    fsdist.remove(store, ["none0"])
    assert saved(opened(store)) == {"none1": "good"}


def test_saved_marks_load_into_a_report_elsewhere(opened, volumes, tmp_path):
    tab = opened(volumes)
    mark(tab, "none0", "bad")
    (tmp_path / "marks.csv").write_bytes(tab.download("#save")[1] + b"stranger,good\r\n")
    tab.run("localStorage.clear()")
    other = opened(volumes, "other.html")
    other.upload("#marks-file", tmp_path / "marks.csv")
    other.wait_for("one('#loaded').textContent")
    other.settle()
    assert shown(other) == {"none0": "bad"}
    assert "Left out: 1 row" in other.text("#loaded")


def test_a_held_key_marks_once_and_the_end_of_the_list_stops_the_keys(opened, volumes):
    tab = opened(volumes)
    tab.fill("#search", "defect=none")
    first, second, third = names(tab)
    tab.click("#body th button")
    tab.press("b")
    tab.run("document.dispatchEvent(new KeyboardEvent('keydown', {key: 'b', repeat: true}))")
    assert shown(tab) == {first: "bad"}
    assert tab.run("return one('#viewer-end').hidden")
    tab.press("g", "g", "b", "u")
    assert shown(tab) == {first: "bad", second: "good", third: "good"}
    assert not tab.run("return one('#viewer-end').hidden")
    tab.press("ArrowLeft", "u", "Escape")
    assert shown(tab) == {first: "bad", second: "good"}
    assert tab.texts("#tiles .tile")[-1].startswith("1Against your marks")


def test_the_order_and_the_search_by_mark_keep_up(opened, volumes):
    tab = opened(volumes)
    tab.click("#head button", 2)
    last = names(tab)[-1]
    tab.click("#body tr:last-child .bad")
    assert names(tab)[0] == last
    tab.fill("#search", "your mark = bad")
    assert names(tab) == [last]


def test_a_browser_that_keeps_nothing_says_so_and_still_saves(opened, volumes):
    tab = opened(volumes)
    tab.run("Storage.prototype.setItem = () => { throw new Error('full') }")
    mark(tab, "none0", "good")
    assert "keeps no marks" in tab.text("#mark-notes")
    assert saved(tab) == {"none0": "good"}


def test_marks_on_prints_become_labels(opened, prints, copy_of, tmp_path):
    store = copy_of(prints)
    scan = read_table(store).query("label == 'live'").index[0]
    tab = opened(store)
    view(tab, scan)
    assert "bad a spoof" in tab.text("#viewer header")
    tab.press("b", "Escape")
    assert "calibrate" not in tab.text("main")
    (tmp_path / "labels.csv").write_bytes(tab.download("#save-labels")[1])
    fsdist.annotate(store, tmp_path / "labels.csv")
    assert read_table(store).at[scan, "label"] == "spoof"


def test_calibrate_takes_the_saved_marks(opened, volumes, copy_of, tmp_path):
    store = copy_of(volumes)
    enlarge(store, 25)
    tab = opened(store)
    tab.click("#body th button")
    tab.press(
        *(
            "g" if quality >= 50 else "b"
            for quality in read_table(store)["quality"].dropna().sort_values()
        ),
        "Escape",
    )
    (tmp_path / "marks.csv").write_bytes(tab.download("#save")[1])
    fsdist.calibrate(store, tmp_path / "profile.toml", marks=tmp_path / "marks.csv")
    fsdist.screen(store, scanner=tmp_path / "profile.toml", workers=1)
    assert read_table(store)["accepted"].loc[["none0", "shaken4"]].tolist() == [True, False]


def test_a_report_on_s3_opens_from_its_link_and_keeps_marks(visit, volumes, s3):
    fs, bucket = filesystem(s3)
    fs.put(str(volumes), f"{bucket}/store", recursive=True)
    fsdist.report(f"{s3}/store", f"{s3}/report.html")
    tab = visit(fs.url(f"{bucket}/report.html", expires=600))
    assert (tab.text("h1"), len(tab.texts(".thumbnail"))) == ("3 of 6 scans were dropped", 6)
    mark(tab, "none0", "bad")
    fsdist.report(f"{s3}/store", f"{s3}/report.html")
    assert saved(visit(fs.url(f"{bucket}/report.html", expires=700))) == {"none0": "bad"}
