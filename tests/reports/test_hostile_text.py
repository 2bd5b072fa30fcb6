import csv
import shutil
import subprocess

import pandas as pd
import pytest
from playwright.sync_api import expect

import fsdist
from fsdist.store.table import read_table
from tests.scans import write_ridges

MARKUP = "</script><img src=x onerror=alert(1)><!--{{7*7}}`<b>`"
NAMES = [
    "<img src=x onerror=alert(1)>",
    "=1+1",
    "'=1+1",
    "-rf",
    "@SUM(A1)",
    " +x",
    'a,b;"c"',
    "it's $(touch x) `id` $x^$",
    "two\nlines\\\x1b[31m\u202egnp",
    "指紋 é",
    "007",
    "NA",
    "__proto__",
]


@pytest.fixture(scope="module")
def hostile(tmp_path_factory, client):
    folder = tmp_path_factory.mktemp("hostile")
    source, store = write_ridges(folder / "source", len(NAMES)), folder / "a 'store' <b>"
    for file, name in zip(sorted(source.iterdir()), NAMES, strict=True):
        file.rename(source / f"{name}.png")
    (source / "<b>broken.png").write_bytes(b"no image")
    metadata = {"scan": ["007", "-rf"], "x<img src=x>": MARKUP, "constructor": [MARKUP, "b"]}
    pd.DataFrame(metadata).to_csv(folder / "metadata.csv", index=False)
    fsdist.ingest_prints(source, store, ppi=500, metadata=folder / "metadata.csv", client=client)
    return store


def test_names_metadata_and_titles_stay_text(opened, hostile):
    page = opened(hostile, title=MARKUP, where="scan <> '<img src=x>'")
    expect(page.locator(".kicker")).to_contain_text(MARKUP)
    expect(page.locator("#groups")).to_contain_text(MARKUP)
    expect(page.locator("#failures")).to_contain_text("<b>broken")
    expect(page.locator("#body")).to_contain_text(r"\u001b[31m\u202egnp")
    page.locator("#body th").get_by_text("007").click()
    expect(page.locator("#viewer-facts")).to_contain_text(MARKUP)
    expect(page.locator("img:not([src^='data:'])")).to_have_count(0)
    expect(page.locator("script")).to_have_count(2)


def test_the_policy_stops_a_script_that_is_not_the_pages_own(browser, hostile, tmp_path):
    file = tmp_path / "report.html"
    fsdist.report(hostile, file, pictures=False)
    file.write_bytes(file.read_bytes().replace(b"<main>", b"<script>ran = true</script><main>"))
    with browser.new_page() as page:
        page.goto(file.as_uri())
        page.wait_for_selector("body.ready")
        assert page.evaluate("window.ran") is None


def test_a_shell_reads_each_show_command_as_that_store_and_scan(opened, hostile, tool, tmp_path):
    page = opened(hostile, pictures=1)
    page.locator("#body th").first.click()
    read = set()
    for _ in range(len(NAMES) + 1):
        script = "fsdist() { printf '%s\\0' \"$@\"; }; " + page.text_content("#command")
        output = subprocess.check_output([tool("bash"), "-c", script], cwd=tmp_path)
        *start, store, scan, _ = output.decode().split("\0")
        assert (start, store) == (["show", "--"] if scan == "-rf" else ["show"], str(hostile))
        read.add(scan)
        page.keyboard.press("ArrowRight")
    assert read == {*NAMES, "<b>broken"}


def test_saved_marks_hold_no_formula_and_find_their_scans_again(opened, hostile, tmp_path):
    store = shutil.copytree(hostile, tmp_path / "copy")
    page = opened(store, pictures=False)
    given = {}
    for place, row in enumerate(page.locator("#body tr").all()):
        mark = ("good", "bad")[place % 2]
        row.get_by_role("button", name=mark, exact=True).click()
        given[row.locator("th").text_content()] = mark
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(tmp_path / "marks.csv")
    with open(tmp_path / "marks.csv", encoding="utf-8-sig", newline="") as file:
        assert not [scan for scan, _ in csv.reader(file) if scan.lstrip()[0] in "=+-@"]

    fsdist.annotate(store, tmp_path / "marks.csv")
    marks = read_table(store)["mark"]
    assert marks.notna().all()
    assert all(marks[name] == given[name] for name in NAMES if name.isprintable())
    page.evaluate("localStorage.clear()")
    expect(opened(store, pictures=False).locator("#save")).to_have_text(f"Save {len(marks)} marks")


@pytest.mark.parametrize("name", [NAMES[3], NAMES[7], NAMES[8], NAMES[9]])
def test_show_draws_any_name_into_the_current_folder(hostile, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    drawn = fsdist.show(hostile, name)
    [file] = tmp_path.iterdir()
    assert str(file) == drawn
    assert file.stem.replace("_", "").isalnum()
