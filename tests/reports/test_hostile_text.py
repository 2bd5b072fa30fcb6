import csv
import shutil
import subprocess

import pandas as pd
import pytest

import fsdist
from fsdist.store.views.table import read_table
from tests.reports.pages import in_both_browsers, names, view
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


@in_both_browsers
def test_names_metadata_and_titles_stay_text(opened, hostile):
    tab = opened(hostile, pictures=True, title=MARKUP, where="scan <> '<img src=x>'")
    assert MARKUP in tab.text(".kicker")
    assert MARKUP in tab.text("#groups")
    assert "<b>broken" in tab.text("#failures")
    assert r"\u001b[31m\u202egnp" in tab.text("#body")
    view(tab, "007")
    assert MARKUP in tab.text("#viewer-facts")
    assert tab.texts("img:not([src^='data:'])") == []
    assert len(tab.texts("script")) == 2


def test_the_search_finds_any_name_as_it_is_typed(opened, hostile):
    tab = opened(hostile)
    for name in filter(str.isprintable, NAMES):
        tab.fill("#search", name)
        assert name.strip() in names(tab)


def test_the_policy_stops_a_script_that_is_not_the_pages_own(chromium_tabs, hostile, tmp_path):
    file = tmp_path / "report.html"
    fsdist.report(hostile, file, pictures=False)
    file.write_bytes(file.read_bytes().replace(b"<main>", b"<script>ran = true</script><main>"))
    tab = chromium_tabs().go_to(file.as_uri())
    assert tab.run("return window.ran") is None
    assert "Content Security Policy" in str(tab.close())


def test_a_shell_reads_each_show_command_as_that_store_and_scan(opened, hostile, tool, tmp_path):
    tab = opened(hostile, pictures=1)
    tab.click("#body th")
    read = set()
    for _ in range(len(NAMES) + 1):
        script = "fsdist() { printf '%s\\0' \"$@\"; }; " + tab.run(
            "return one('#command').textContent"
        )
        output = subprocess.check_output([tool("bash"), "-c", script], cwd=tmp_path)
        *start, store, scan, _ = output.decode().split("\0")
        assert (start, store) == (["show", "--"] if scan == "-rf" else ["show"], str(hostile))
        read.add(scan)
        tab.press("ArrowRight")
    assert read == {*NAMES, "<b>broken"}


def test_saved_marks_hold_no_formula_and_find_their_scans_again(opened, hostile, tmp_path):
    store = shutil.copytree(hostile, tmp_path / "copy")
    tab = opened(store)
    script = """return all("#body tr").map((row, place) => {
      const mark = all(".marks button", row)[place % 2];
      mark.click();
      return [row.querySelector("th").textContent, mark.textContent] })"""
    given = dict(tab.run(script))
    tab.settle()
    (tmp_path / "marks.csv").write_bytes(tab.download("#save")[1])
    with open(tmp_path / "marks.csv", encoding="utf-8-sig", newline="") as file:
        assert not [scan for scan, _ in csv.reader(file) if scan.lstrip()[0] in "=+-@"]

    fsdist.annotate(store, tmp_path / "marks.csv")
    marks = read_table(store)["mark"]
    assert marks.notna().all()
    assert all(marks[name] == given[name] for name in NAMES if name.isprintable())
    tab.run("localStorage.clear()")
    tab.reload().upload("#marks-file", tmp_path / "marks.csv")
    tab.wait_for(f"one('#loaded').textContent === 'Loaded {len(marks)} marks.'")


@pytest.mark.parametrize("name", [NAMES[3], NAMES[7], NAMES[8], NAMES[9]])
def test_show_draws_any_name_into_the_current_folder(hostile, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    drawn = fsdist.show(hostile, name)
    [file] = tmp_path.iterdir()
    assert str(file) == drawn
    assert file.stem.replace("_", "").isalnum()
