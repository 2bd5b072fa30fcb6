import json
import os
import shutil
import sys

import numpy as np
import pandas as pd
import pytest

import fsdist
from fsdist.runtime.user_code import UserCode
from fsdist.store.views.table import read_table
from tests.scans import SCANNER, files_in, screened, traces, write_ridges


@pytest.fixture(scope="module")
def ingested(tmp_path_factory, client):
    folder = tmp_path_factory.mktemp("apply")
    for number in range(4):
        np.save(folder / f"v{number}.npy", np.full((9, 4, 5), number, np.uint8))
    fsdist.ingest_oct(folder, folder / "store", scanner=SCANNER, client=client)
    return folder / "store"


@pytest.fixture
def store(ingested, tmp_path):
    return shutil.copytree(ingested, tmp_path / "store")


def in_a_cell(code, name="f"):
    """Define a function as a notebook does: in no file, and under a new name each time."""
    cell = {"__name__": "__main__", "np": np}
    exec(compile(code, f"<cell {os.urandom(4).hex()}>", "exec"), cell)
    return cell[name]


def test_a_number_a_text_a_flag_and_an_array_reach_every_view(store, client, tmp_path):
    def describe(volume):
        volume += 1  # it is the function's own
        level = volume.mean()
        return {
            "mean": level,
            "word": f"v{level}",
            "even": level % 2 == 0,
            "top": volume.max(2) * 9,
        }

    fsdist.apply(store, describe, client=client)
    results = fsdist.open_results(store, maps=True)
    assert results["mean"].values.tolist() == [1, 2, 3, 4]
    assert (results["word"][0].item(), results["top"].shape) == ("v1.0", (4, 9, 4))
    assert fsdist.query(store, "SELECT scan FROM scans WHERE even")["scan"].tolist() == ["v1", "v3"]
    assert set(results["status"].values) == {"pending"}  # still with no verdict
    fsdist.apply(store, lambda volume: volume.any(), name="lit", limit=1, client=client)
    assert fsdist.query(store, "SELECT scan FROM scans WHERE NOT lit")["scan"].tolist() == ["v0"]
    fsdist.remove(store, where="mean = 3 AND NOT accepted")
    assert traces(store, b"v3.0", np.full((9, 4), 27, np.uint8).tobytes()) == []


def test_it_resumes_and_one_failure_stops_nothing(store, client):
    def inverse(volume):
        return 1 / int(volume.max()) if volume.max() < 3 else sys.exit("enough")

    assert fsdist.apply(store, inverse, limit=2, client=client).left == 2
    summary = fsdist.apply(store, inverse, client=client)
    assert (summary.skipped, sorted(summary.failed)) == (1, ["v0", "v3"])
    assert "inverse: ZeroDivisionError" in read_table(store).loc["v0", "reason"]
    before = files_in(store)
    fsdist.apply(store, inverse, client=client)
    assert files_in(store) == before


BASE = (
    "LIMIT = 1\ndef g(a): return a.max() > LIMIT\ndef f(a, k=2): return k * g(a) + len({'x', 'y'})"
)


@pytest.mark.parametrize(
    ("change", "is_new"),
    [
        (("def f", "# a comment\n\n\ndef f"), False),
        (("LIMIT = 1", "LIMIT = 1\nunused = 3"), False),
        (("LIMIT = 1", "LIMIT = 1\nmax = 3"), False),  # only an attribute of that name is used
        (("LIMIT = 1", "LIMIT = 2"), True),
        (("LIMIT = 1", "LIMIT = np.ones(1)"), True),
        (("a.max()", "a.min()"), True),
        (("k=2", "k=3"), True),
        (("* g", "+ g"), True),
    ],
)
def test_code_is_known_by_what_it_does(change, is_new):
    before, after = (UserCode(in_a_cell(code)).digest for code in (BASE, BASE.replace(*change)))
    assert (before != after) == is_new


def test_new_code_or_a_new_version_redoes_all_and_drops_old_columns(store, client):
    def run(code, **options):
        return fsdist.apply(store, in_a_cell(code), name="mine", client=client, **options).scans

    first, second = "def f(a): return {'old': a.max()}", "def f(a): return {'new': str(a.max())}"
    assert [run(first), run(first), run(first, version=2), run(second, limit=1)] == [4, 0, 4, 1]
    table = read_table(store)
    assert "old" not in table
    assert table["new"].dropna().to_dict() == {"v0": "0"}


@pytest.mark.parametrize("name", ["quality", "Status", "subject", "screen", "y", "<lambda>", "_x"])
def test_a_name_that_is_taken_is_refused(store, client, name):
    before = read_table(store)
    with pytest.raises(fsdist.FsdistError, match="name"):
        fsdist.apply(store, np.mean, name=name, client=client)
    pd.testing.assert_frame_equal(read_table(store), before)


def test_private_constants_and_modules_within_modules_count(tmp_path, monkeypatch):
    (tmp_path / "my_lab").mkdir()
    (tmp_path / "my_lab/__init__.py").touch()
    (tmp_path / "my_lab/tools.py").write_text("class Cut:\n    _AT = 1\ndef g(): return Cut._AT")
    monkeypatch.syspath_prepend(tmp_path)
    outside = in_a_cell("import my_lab.tools\ndef f(a): return my_lab.tools.g()")
    inside = in_a_cell("def f(a):\n    from my_lab.tools import g\n    return g()")
    before = {UserCode(function).digest for function in (outside, inside)}
    sys.modules["my_lab.tools"].Cut._AT = 2
    assert before.isdisjoint(UserCode(function).digest for function in (outside, inside))


def test_files_of_one_name_are_told_apart(store, tmp_path, client):
    for number in (1, 2):
        (tmp_path / str(number)).mkdir()
        (tmp_path / f"{number}/statistics.py").write_text(f"def mode(a): return {number}")
        fsdist.apply(store, f"{tmp_path}/{number}/statistics.py:mode", client=client)
        assert set(read_table(store)["mode"]) == {number}


def test_what_a_scan_lacks_is_missing(store, client):
    def odd(volume):
        plane = [np.nan, np.array([]), volume[0], volume[0]][volume.max()]
        return {"plane": plane, "unseen": np.ma.masked_greater(volume, -1).mean()}

    fsdist.apply(store, odd, client=client)
    results = fsdist.open_results(store, maps=True).load()
    np.testing.assert_array_equal(results["plane"][:, 0, 0], [np.nan, np.nan, 2, 3])
    assert results["unseen"].isnull().all()


def test_a_measure_works_slab_by_slab_and_gets_the_layers(
    tmp_path, six_volumes, client, monkeypatch
):
    def brightness(slab, first_row, outer_depth):
        depth = outer_depth[first_row // 3 :][: len(slab) // 3]
        centres = slab[1::3, 1::3]
        return np.take_along_axis(centres, np.nan_to_num(depth).astype(int)[..., None], 2)[..., 0]

    variable = fsdist.Variable("gloss", units="grey", kind="map", dims=("y", "x"))
    gloss = fsdist.Measure("gloss", per_slab=brightness, needs=["layers"], variables=[variable])
    monkeypatch.setattr("fsdist.store.arrays.volumes.SLAB_BYTES", 10**5)
    monkeypatch.setattr("fsdist.runtime.graphs.FAN_OUT_BYTES", 1)
    fsdist.ingest_oct(six_volumes[0] / "v00.npy", tmp_path, scanner=SCANNER, client=client)
    assert not fsdist.apply(tmp_path, gloss, client=client).failed
    stored = fsdist.open_results(tmp_path, maps=True)["gloss"]
    assert (stored.dims, stored.attrs["units"]) == (("scan", "y", "x"), "grey")
    alone = gloss(np.load(six_volumes[0] / "v00.npy"), scanner=SCANNER)
    np.testing.assert_array_equal(stored[0], alone["gloss"])


def test_a_measure_may_build_on_another_without_reading_a_scan(tmp_path, client):
    fsdist.ingest_prints(write_ridges(tmp_path / "s", 2), tmp_path / "p", ppi=500, client=client)
    height = fsdist.Measure("height_mm", lambda pixels, ppi: len(pixels) / ppi * 25.4)
    tall = fsdist.Measure("tall", finish=lambda height_mm: height_mm > 7.65, needs=[height])
    fsdist.apply(tmp_path / "p", tall, client=client)
    assert read_table(tmp_path / "p")["tall"].tolist() == [False, True]


def test_a_failing_function_takes_no_verdict_away(tmp_path, six_volumes, client):
    before = screened(six_volumes[0], tmp_path, client=client)
    assert len(fsdist.apply(tmp_path, lambda _: 1 / 0, name="bug", client=client).failed) == 6
    assert read_table(tmp_path)["accepted"].equals(before["accepted"])


def test_the_command_takes_a_module_and_outlives_its_crash(store, tmp_path, fsdist_command):
    code = "import os\ndef level(a):\n    return os.abort() if a.max() == 2 else a.max()\n"
    (tmp_path / "mine.py").write_text(code)
    run = fsdist_command("apply", store, "mine:level", "--workers", 1, "--json", cwd=tmp_path)
    assert (run.returncode, list(json.loads(run.stdout)["failed"])) == (1, ["v2"])
    assert read_table(store)["level"].dropna().tolist() == [0, 1, 3]


def test_another_package_registers_a_measure(store, tmp_path, client, monkeypatch):
    (tmp_path / "lab-1.dist-info").mkdir()
    (tmp_path / "lab-1.dist-info/METADATA").write_text("Name: lab\nVersion: 1\n")
    (tmp_path / "lab-1.dist-info/entry_points.txt").write_text("[fsdist.measures]\npeak = lab:PEAK")
    (tmp_path / "lab.py").write_text(
        "import fsdist\nPEAK = fsdist.Measure('peak', lambda a: a.max())"
    )
    monkeypatch.syspath_prepend(tmp_path)
    fsdist.apply(store, "peak", where="scan > 'v1'", client=client)
    assert read_table(store)["peak"].dropna().to_dict() == {"v2": 2, "v3": 3}
