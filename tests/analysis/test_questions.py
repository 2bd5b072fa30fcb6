import csv
import io
import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet
from typer.testing import CliRunner

import fsdist
from fsdist.cli import app
from fsdist.errors import FsdistError
from fsdist.locations import filesystem
from fsdist.simulate.oct.volume import simulate_volume
from fsdist.spreadsheets import write_csv

GUIDE = Path(__file__).parents[2] / "docs/analysis.md"
NOTE = "=1+1\x1b[2J"
SUFFIXES = ["csv", "parquet", "nc", "zarr"]


@pytest.fixture(scope="module")
def store(tmp_path_factory, client):
    folder = tmp_path_factory.mktemp("questions")
    (folder / "source").mkdir()
    np.save(folder / "source/good.npy", simulate_volume(1)[0])
    np.save(folder / "source/empty.npy", simulate_volume(1, "no_finger")[0])
    (folder / "source/cut.npy").write_bytes(b"cut")
    (folder / "t.csv").write_text(f"scan,subject,my note\ngood,007,{NOTE}\nempty,12,")
    fsdist.ingest_oct(folder / "source", folder / "may", metadata=folder / "t.csv", client=client)
    fsdist.screen(folder / "may", client=client)
    return folder / "may"


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def load(path):
    if path.suffix == ".csv":
        return pd.read_csv(path, index_col="scan", dtype={"subject": str})
    if path.suffix == ".parquet":
        return pd.read_parquet(path).set_index("scan")
    return xr.load_dataset(path).to_pandas()


def test_what_is_not_known_is_null(store):
    answer = fsdist.query(store, "SELECT count(*), count(qs1), count(subject) FROM scans")
    known = fsdist.open_results(store)["qs1"].count().item()
    assert answer.iloc[0].tolist() == [3, known, 2]


def test_json_has_plain_values_and_no_nan(store):
    sql = (
        "SELECT sum(accepted::INT) n, 1.5 d, 1 / 0 i, NULL::INT m, list(scan ORDER BY scan) l, "
        "DATE '2024-01-02' t, max(subject) n FROM scans"
    )
    (row,) = json.loads(run("query", store, sql, "--json"))
    scans = ["cut", "empty", "good"]
    assert row == {
        "n": 1,
        "d": 1.5,
        "i": None,
        "m": None,
        "l": scans,
        "t": "2024-01-02",
        "n_1": "12",
    }


@pytest.mark.parametrize("flags", [[], ["--csv"], ["--json"]])
def test_control_characters_never_reach_the_terminal(store, flags):
    printed = run("query", store, "FROM scans", *flags)
    assert "\x1b" not in printed
    assert "[2J" in printed


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELECT qualty FROM scans", "quality"),
        ("SELEC 1", "syntax"),
        ("", "only reads"),
        ("LOAD json; SELECT 1", "only reads"),
        ("DELETE FROM scans", "only reads"),
    ],
)
def test_a_query_that_is_no_question_is_refused(store, sql, cause):
    with pytest.raises(FsdistError, match=cause):
        fsdist.query(store, sql)


def test_a_long_list_is_printed_whole(store):
    assert str(list(range(2000))) in run("query", store, "SELECT range(2000)", "--csv")


def test_a_pivot_is_a_question(store):
    answer = fsdist.query(store, "PIVOT (SELECT status FROM scans) ON status")
    assert answer.to_dict("records") == [{"failed": 1, "ok": 2}]


@given(st.lists(st.text("=+-@ \t\r\n\"',a\x1b", min_size=1), min_size=1, max_size=5))
def test_no_text_becomes_a_formula_and_numbers_stay_numbers(texts):
    file = io.BytesIO()
    write_csv(pd.DataFrame({"=name": texts, "number": -1.5}), file)
    header, *rows = csv.reader(io.StringIO(file.getvalue().decode(), newline=""))
    assert [row[1] for row in rows] == ["-1.5"] * len(texts)
    assert not any(row[0].lstrip().startswith(tuple("=+-@")) for row in (header, *rows))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_export_holds_the_results_and_replaces_an_earlier_one(store, tmp_path, suffix):
    path = tmp_path / f"out.{suffix}"
    assert fsdist.export(store, path, where="false") == 0
    assert load(path).empty
    run("export", store, path, "--where", "status = 'ok'")
    table = load(path)
    expected = fsdist.open_results(store).to_pandas().loc[["empty", "good"]]
    assert set(table) == set(expected)
    for name in ("quality", "qs1", "accepted", "subject"):
        assert table[name].tolist() == pytest.approx(expected[name].tolist(), nan_ok=True)
    assert table.loc["good", "my note"] == ("'=1+1\\x1b[2J" if suffix == "csv" else NOTE)
    assert list(tmp_path.iterdir()) == [path]


def test_parquet_describes_its_columns(store, tmp_path):
    fsdist.export(store, tmp_path / "a.parquet")
    assert parquet.read_schema(tmp_path / "a.parquet").field("d_outer").metadata[b"units"]


@pytest.mark.parametrize("suffix", ["nc", "zarr"])
def test_exported_maps_equal_the_stores(store, tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    for where in ("false", "status = 'failed'", None):
        fsdist.export(store, path, where=where, maps=True)
    exported = xr.load_dataset(path)
    xr.testing.assert_equal(exported, fsdist.open_results(store, maps=True))
    assert exported["outer_depth"].sel(scan="good").notnull().any()
    assert all({"description", "units"} <= v.attrs.keys() for v in exported.variables.values())


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_export_never_replaces_a_users_own_file_or_folder(store, tmp_path, suffix):
    file, inside = tmp_path / f"a.{suffix}", tmp_path / f"b.{suffix}/thesis.txt"
    inside.parent.mkdir()
    for path, target in ((file, file), (inside, inside.parent)):
        path.write_text("scan,label\n")
        with pytest.raises(FsdistError, match="not an earlier export"):
            fsdist.export(store, target)
        assert path.read_text() == "scan,label\n"


def test_an_export_that_was_added_to_is_the_users_own(store, tmp_path):
    fsdist.export(store, tmp_path / "a.nc")
    xr.Dataset({"mine": ("scan", [1, 2, 3])}).to_netcdf(tmp_path / "a.nc", "a")
    fsdist.export(store, tmp_path / "a.zarr")
    (tmp_path / "a.zarr/notes.txt").touch()
    for path in (tmp_path / "a.nc", tmp_path / "a.zarr", store / "results.nc"):
        with pytest.raises(FsdistError, match="not an earlier export"):
            fsdist.export(store, path)


@pytest.mark.parametrize(
    ("name", "maps", "cause"),
    [("a.xlsx", False, "must end in"), ("a.csv", True, "maps"), ("runs/a.csv", False, "own files")],
)
def test_an_export_that_cannot_work_is_refused(store, name, maps, cause):
    with pytest.raises(FsdistError, match=cause):
        fsdist.export(store, store / name, maps=maps)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_exports_go_to_s3(store, s3, tmp_path, suffix):
    url = f"{s3}/out/a.{suffix}"
    fsdist.export(store, url, maps=suffix == "zarr")
    fsdist.export(store, url, where="accepted")
    fs, path = filesystem(url)
    fs.get(path, str(tmp_path / f"a.{suffix}"), recursive=True)
    assert load(tmp_path / f"a.{suffix}").index.tolist() == ["good"]


def test_the_examples_of_the_guide_run(store, tmp_path, monkeypatch):
    for name in ("may", "june"):
        shutil.copytree(store, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    Path("site.csv").write_text("scan,site\ngood,Oslo")
    fsdist.annotate("june", "site.csv")
    names = {}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", GUIDE.read_text(), re.DOTALL):
        if language == "python":
            exec(code, names)
        else:
            for line in code.splitlines():
                run(*shlex.split(line)[1:])
    assert names["combined"]["store"].values.tolist() == ["may"] * 3 + ["june"] * 3
