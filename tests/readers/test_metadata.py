import csv
import datetime
import tempfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fsdist.errors import FsdistError
from fsdist.readers.tables.matching import match_scans
from fsdist.readers.tables.metadata import match_metadata, read_table

CLEAN = "scan,subject,label,ppi,moisture\na/é,007,live,500,0.25\nb,12,spoof,1000,13\n"
EXPECTED = pd.DataFrame(
    {
        "scan": ["a/é", "b"],
        "subject": ["007", "12"],
        "label": ["live", "spoof"],
        "ppi": [500.0, 1000.0],
        "moisture": [0.25, 13.0],
    }
)


@pytest.fixture
def table(tmp_path):
    def table(content, **options):
        (tmp_path / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / "t.csv", **options)

    return table


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\r\n" + CLEAN.replace(",", ";").replace("\n", ";;\r\n"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("0.25", "\uff10\uff0e\uff12\uff15").replace("live", "\uff4cive"),
        "Scans of May, by site\n\n" + CLEAN.replace("\n", "\n,,,,\n\n"),
        CLEAN.replace("scan,subject,label,ppi", "Scan, SUBJECT ,Label,PPI"),
        CLEAN.replace("live", "Alive").replace("spoof", "FAKE").replace("500", "500 dpi"),
        CLEAN.replace("\nb,", "\nscan,subject,label,ppi,moisture\nb,"),
        "\n".join('"' + line.replace(",", '","') + '"' for line in CLEAN.splitlines()),
    ],
)
def test_a_table_is_the_same_however_it_was_saved(table, content):
    pd.testing.assert_frame_equal(table(content), EXPECTED)


def test_a_workbook_is_read_from_the_sheet_that_has_the_table(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes"])
    sheet = workbook.create_sheet()
    rows = [["a/é", "007", "live", 500, 0.25], ["b", 12, "spoof", 1000, 13]]
    for row in (["Title"], [], list(EXPECTED), *rows):
        sheet.append([None, *row])
    workbook.save(tmp_path / "t.xlsx")
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.xlsx"), EXPECTED)


def test_a_merged_cell_belongs_to_each_of_its_rows(tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["scan", "subject"], ["a", "007"], ["b"], ["c"]):
        workbook.active.append(row)
    workbook.active.merge_cells("B2:B3")
    workbook.save(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx")["subject"].fillna("").tolist() == ["007", "007", ""]


@pytest.mark.parametrize(
    "values",
    [["007", "8"], ["12345678901234567890", "1"], ["1.1", "1.10"], ["1,200", "3"], ["2E5", "1"]],
)
def test_a_column_stays_text_where_numbers_would_lose_something(table, values):
    assert table(f"scan;code\na;{values[0]}\nb;{values[1]}")["code"].tolist() == values


@given(st.lists(st.text("ab,;\t\"'\n=é指✓", min_size=1).map("x{}x".format), min_size=1))
def test_any_text_survives(notes):
    with tempfile.TemporaryDirectory() as folder:
        with open(Path(folder) / "t.csv", "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("scan", "note"), *enumerate(notes)])
        assert read_table(file.name)["note"].tolist() == notes


def test_columns_get_names_that_can_be_stored_beside_the_results(table):
    names = list(table("scan,Status,mg/l,x,_id\na,b,c,d,e"))
    assert names == ["scan", "user_status", "mg_l", "user_x", "user_id"]


def test_other_keys_stay_text(table):
    scores = table("Probe;Gallery;score\n01;2;0,5", key_columns=("probe", "gallery"))
    assert scores.iloc[0].tolist() == ["01", "2", 0.5]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "It is empty"),
        (CLEAN.encode("cp1252"), "CSV UTF-8"),
        ("scan,subject\na,张三".encode("gbk"), "CSV UTF-8"),
        ("file,label\na,live", "no row has a column named scan. It starts with 'file"),
        ("scan,Age,age\na,1,2", "two columns are called age"),
        ("scan,ppi\na,500\nb,high", "ppi is 'high' for line 3"),
        ("scan;ppi\na;1.000", "ppi is '1.000' for line 2"),
        ("scan,moisture\na,0,5", "line 2 has more cells"),
        ('scan,note\na,"open\nb,c', "quote"),
        (b"PK\x03\x04 cut short", "workbook cannot be read"),
        ("scan," + ",".join(f"c{n}" for n in range(1000)), "past the limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_table_that_cannot_be_understood_is_refused_with_the_cause(table, content, cause):
    with pytest.raises(FsdistError, match=cause):
        table(content)


@pytest.mark.parametrize(
    ("name", "scan"),
    [
        ("S1\\L1.BMP", "s1/L1"),
        ("./s1/L1/", "s1/L1"),
        ("v1.2", "v1.2"),
        ("v1.2.npy", "v1.2"),
        ("e\u0301", "\u00e9"),
        ("R1.png", "s2/R1"),
        ("scans\\s1\\L1.npy", "s1/L1"),
        ("/mnt/scans/s1/L1.npy", "s1/L1"),
        ("/siteB/scans/s1/L1.npy", None),
        ("v1.old", None),
        ("'=a", "=a"),
        ("A.png", "A"),
        ("L1", None),
        ("other/s1/L1", None),
    ],
)
def test_names_find_their_scan_or_none(name, scan):
    scans = ["s1/L1", "s2/L1", "s2/R1", "v1.2", "v1", "\u00e9", "=a", "a", "A"]
    assert match_scans([name], scans, "/mnt/scans") == [scan]


def test_rows_of_a_sister_folder_are_reported_and_not_joined(table):
    rows = table("scan,subject\nTraining/Live/1,a\nTesting/Live/1,b\n,c")
    matched, unmatched = match_metadata(rows, ["Live/1"], "/data/Training")
    assert matched["subject"].to_dict() == {"Live/1": "a"}
    assert unmatched == ["Testing/Live/1", "(no name)"]


def test_a_scan_may_be_repeated_but_not_contradicted(table):
    assert len(match_metadata(table("scan,age\na,1\nA.png,1"), ["a"])[0]) == 1
    with pytest.raises(FsdistError, match="rows that differ for a"):
        match_metadata(table("scan,age\na,1\na.png,2"), ["a"])


def workbook_of(path, hidden=(), **sheets):
    workbook = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    workbook.save(path / "t.xlsx")
    return path / "t.xlsx"


def test_every_visible_sheet_counts_and_no_hidden_one(tmp_path):
    old = [["scan", "age", "more"], ["a", 99, 1]]
    may, june = [["scan", "age"], ["a", 1]], [["Age", "scan"], [2, "b"]]
    rows = read_table(workbook_of(tmp_path, ["old"], old=old, may=may, june=june))
    assert rows.to_dict("list") == {"scan": ["a", "b"], "age": [1, 2]}
    with pytest.raises(FsdistError, match="sheets old and may both hold a table"):
        read_table(workbook_of(tmp_path, old=old, may=may))
    with pytest.raises(FsdistError, match="Hidden sheets are not read"):
        read_table(workbook_of(tmp_path, ["old"], old=old))


def test_a_blank_cell_is_told_from_an_absent_row_or_column(table):
    rows, _ = match_metadata(table("scan,subject,note\na,,\nb,7,"), ["a", "b", "c"])
    assert rows.isna().to_dict("index") == {
        "a": {"subject": True, "note": True},
        "b": {"subject": False, "note": True},
    }


def test_text_may_hold_truths_and_infinities(table):
    rows = table("scan,ok,snr,word\na,TRUE,inf,inf\nb,false,2.5,inf\nc,,-Inf,inf")
    assert rows["ok"].tolist() == [True, False, pd.NA]
    assert rows["snr"].tolist() == [float("inf"), 2.5, -float("inf")]
    assert rows["word"].tolist() == ["inf"] * 3


@pytest.mark.parametrize("as_file", [False, True])
def test_parquet_and_data_frames_keep_their_types(tmp_path, as_file):
    frame = pd.DataFrame(
        {
            "Subject": [7.0, None],
            "label": pd.Categorical(["Fake", "Live"]),
            "ppi": [500, 1000],
            "ok": [True, None],
            "snr": [float("inf"), 0.1],
            "day": [datetime.date(2024, 5, 1), None],
            "code": ["12", "13"],
            "id": pd.array([2**60 + 1, None], "Int64"),
            "quality": [1, 2],
        },
        pd.Index([1, 2], name="Scan"),
    )
    frame.to_parquet(tmp_path / "t.parquet")
    expected = {
        "scan": ["1", "2"],
        "subject": ["7", None],
        "label": ["spoof", "live"],
        "ppi": [500.0, 1000.0],
        "ok": pd.array([True, None], "boolean"),
        "snr": [float("inf"), 0.1],
        "day": pd.array(["2024-05-01", None], "datetime64[us]"),
        "code": ["12", "13"],
        "id": [str(2**60 + 1), None],
        "user_quality": [1.0, 2.0],
    }
    rows = read_table(tmp_path / "t.parquet" if as_file else frame)
    pd.testing.assert_frame_equal(rows, pd.DataFrame(expected))


def test_a_row_never_reaches_another_scan():
    assert match_scans(["siteB/a/scan-1"], ["a/scan-1"]) == [None]
    assert match_scans(["L1", "L2"], ["day2/L1", "L2"]) == [None, "L2"]
    assert match_scans(["L1", "L2"], ["day2/L1", "day2/L2"]) == ["day2/L1", "day2/L2"]


def test_names_match_in_any_unicode_form_and_with_a_scanners_own_suffix():
    assert match_scans(["E\u0301", "e\u0301"], ["\u00e9", "\u00c9"]) == ["\u00c9", "\u00e9"]
    assert match_scans(["a.oct", "b.oct"], ["a", "b"]) == ["a", "b"]
