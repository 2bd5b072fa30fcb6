"""The examples of docs/own-code.md and docs/workflows.md run as they are written."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from typer.testing import CliRunner

import fsdist
from fsdist.cli import app
from fsdist.runtime.cluster import Cluster
from tests.scans import screened, write_ridges

DOCS = Path(__file__).parents[2] / "docs"


def examples(page):
    text = (DOCS / page).read_text(encoding="utf-8")
    return re.findall(r"```(python|sh)\n(.*?)```", text, re.DOTALL)


def test_an_analysts_examples_run(tmp_path, six_volumes, client, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Cluster, "connect", lambda *_: client)
    screened(six_volumes[0] / "v00.npy", "oct")
    fsdist.ingest_prints(write_ridges(tmp_path / "images", 2), "prints", ppi=500)
    fsdist.features("prints")
    names = {"__name__": "__main__"}
    for language, code in examples("own-code.md"):
        if language == "python":
            exec(code, names)
        for line in code.splitlines() if language == "sh" else ():
            assert CliRunner().invoke(app, shlex.split(line)[1:]).exit_code == 0, line
    results = fsdist.open_results("oct")
    assert results["glow"].item() > results["brightness"].item() > 0
    np.testing.assert_array_equal(names["pixels"], Image.open("images/p01.png"))


def test_snakemake_drives_a_screening_with_an_unreadable_file(tmp_path, tool):
    ((_, rules),) = examples("workflows.md")
    (tmp_path / "Snakefile").write_text(rules)
    (tmp_path / "scans").mkdir()
    np.save(tmp_path / "scans/empty.npy", np.zeros((60, 60, 128), np.uint8))
    (tmp_path / "scans/broken.npy").write_bytes(b"?")
    subprocess.run([tool("snakemake"), "--cores", "1"], cwd=tmp_path, check=True, timeout=600)
    assert json.loads((tmp_path / "steps/screen.json").read_text())["scans"] == 1
    assert pd.read_csv(tmp_path / "rejected.csv")["status"].tolist() == ["failed", "ok"]
