import json
import subprocess
import sys

import numpy as np
import pytest

from tests.scans import write_volumes

HEAVY = {"numpy", "pandas", "dask", "xarray", "numba", "zarr", "scipy", "fsspec"}


@pytest.mark.parametrize("command", [[], ["screen"], ["ingest", "oct"], ["study"]])
def test_help_imports_nothing_heavy(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "fsdist", *command, "--help"]
    run = subprocess.run(arguments, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & HEAVY


def test_a_batch_with_a_bad_scan_ends_with_its_summary_and_status_1(tmp_path, fsdist_command):
    source, store = write_volumes(tmp_path / "source", 1), tmp_path / "store"
    (source / "bad\x1b[2J.npy").write_bytes(b"?")
    ingest = fsdist_command("ingest", "oct", source, store, "--scanner", "oct-finger")
    assert ingest.returncode == 1
    assert "bad\\x1b[2J: " in ingest.stdout
    assert "\x1b" not in ingest.stdout + ingest.stderr
    screen = fsdist_command("screen", store, "--json")
    assert screen.returncode == 0  # the unreadable file is no failure of this step
    assert json.loads(screen.stdout)["scans"] == 1
    assert "screen: 1/1" in screen.stderr
    status = json.loads(fsdist_command("status", store, "--json").stdout)
    assert (status["ok"], status["pending"], status["failed"]) == (1, 0, 1)


def test_a_rejected_scan_is_a_result_and_no_failure(tmp_path, fsdist_command):
    np.save(tmp_path / "empty.npy", np.zeros((200, 200, 512), np.uint8))
    assert (
        fsdist_command("ingest", "oct", tmp_path / "empty.npy", tmp_path / "store").returncode == 0
    )
    screen = fsdist_command("screen", tmp_path / "store")
    assert screen.returncode == 0
    assert "1 no_finger" in screen.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["screen", "nowhere"], "is not a store"),
        (["ingest", "oct", "nowhere", "store"], "nowhere"),
        (["ingest", "oct", ".", "store", "--scanner", "nonesuch"], "oct-finger"),
        (["screen", "s3://key:secret@bucket/store"], "must not hold keys"),
        (["status", "s3://bucket//store"], "empty"),
    ],
)
def test_a_command_that_cannot_run_says_why_in_one_line(tmp_path, fsdist_command, arguments, cause):
    run = fsdist_command(*arguments, cwd=tmp_path)
    (line,) = run.stderr.splitlines()
    assert (run.returncode, run.stdout) == (2, "")
    assert cause in line
    assert not list(tmp_path.iterdir())
