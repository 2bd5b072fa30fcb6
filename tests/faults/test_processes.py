import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest
import xarray as xr
from distributed import Client

import fsdist
from fsdist.runtime.cluster.config import Local
from fsdist.runtime.cluster.local import local_client
from fsdist.store.digests import scan_key
from fsdist.store.views.table import read_table
from tests.scans import SCANNER, screened


@pytest.fixture
def faulty(fsdist_command, tmp_path):
    """Run a command with a fault that hooks/sitecustomize.py makes."""

    def run(fault, *arguments):
        hooks = Path(__file__).parent / "hooks"
        variables = {"PYTHONPATH": hooks, "FAULT": fault, "FAULT_MARK": tmp_path / "mark"}
        return fsdist_command(*arguments, env=os.environ | variables, start_new_session=True)

    return run


@pytest.fixture
def store(tmp_path, six_volumes, client):
    fsdist.ingest_oct(six_volumes[0], tmp_path / "store", scanner=SCANNER, client=client)
    return tmp_path / "store"


def start(*arguments):
    command = [sys.executable, "-m", "fsdist", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def assert_as_undisturbed(store, six_volumes):
    pd.testing.assert_frame_equal(read_table(store), six_volumes[1])
    with xr.open_dataset(store / "results.nc") as published:
        xr.testing.assert_equal(published, fsdist.open_results(store))


def test_a_killed_worker_changes_nothing(store, six_volumes, faulty, tmp_path):
    run = faulty(f"kill-once open {scan_key('v03')} 0", "screen", store, "--workers", 2)
    assert (tmp_path / "mark").exists()
    assert run.returncode == 0, run.stderr
    assert_as_undisturbed(store, six_volumes)


def test_a_scan_that_kills_every_worker_fails_alone(store, six_volumes, faulty):
    run = faulty(f"kill-self open {scan_key('v03')} 0", "screen", store, "--workers", 1)
    assert run.returncode == 1, run.stderr
    table = read_table(store)
    assert "died" in table.loc["v03", "reason"]
    pd.testing.assert_frame_equal(table.drop("v03"), six_volumes[1].drop("v03"))


@pytest.mark.parametrize(
    ("step", "moment"),
    [
        ("ingest", "os.rename fsdist.json 0"),
        ("ingest", "os.rename c.0.0.0 2"),
        ("ingest", "os.rename records/ingest 3"),
        ("ingest", "os.remove records/ingest 1"),
        ("screen", "os.rename packs/screen 3"),
        ("screen", "os.remove records/screen 1"),
        ("screen", "os.rename results.nc 0"),
    ],
)
def test_a_killed_command_is_finished_by_the_next(
    tmp_path, six_volumes, client, faulty, step, moment
):
    source, store = six_volumes[0], tmp_path / "store"
    arguments = ["ingest", "oct", source, store]
    if step == "screen":
        fsdist.ingest_oct(source, store, scanner=SCANNER, client=client)
        arguments = ["screen", store]
    assert faulty(f"kill-all {moment}", *arguments, "--workers", 1).returncode == -signal.SIGKILL
    screened(source, store, client=client)
    assert_as_undisturbed(store, six_volumes)
    assert not fsdist.verify(store).failed


def test_ctrl_c_keeps_finished_work(store, six_volumes, client, faulty):
    run = faulty("ctrl-c os.rename packs/screen 2", "screen", store, "--workers", 1)
    assert run.returncode == 130
    assert "Traceback" not in run.stderr
    with xr.open_dataset(store / "results.nc") as published:
        assert list(published.status.values) == 2 * ["ok"] + 4 * ["pending"]
    assert fsdist.screen(store, client=client).skipped == 2
    assert_as_undisturbed(store, six_volumes)


def test_ctrl_c_while_workers_start_ends_quietly(store, faulty):
    run = faulty("ctrl-c-in-worker import distributed.nanny 0", "screen", store, "--workers", 1)
    assert run.returncode == 130
    assert "Traceback" not in run.stderr


@pytest.mark.parametrize("files", ["c.0.0.0", "records/ingest"])
def test_a_full_disk_stops_the_run_with_one_line(tmp_path, six_volumes, client, faulty, files):
    source, store = six_volumes[0], tmp_path / "store"
    run = faulty(f"fill-disk os.rename {files} 1", "ingest", "oct", source, store, "--workers", 1)
    assert run.returncode == 2
    assert run.stderr.splitlines()[-1].startswith("fsdist: The disk is full.")
    assert not list(store.glob("unfinished/*"))
    screened(source, store, client=client)
    assert_as_undisturbed(store, six_volumes)


def test_two_runs_share_a_store_while_a_reader_looks_on(store, six_volumes):
    runs = [start("screen", store, "--workers", 1) for _ in range(2)]
    while any(run.poll() is None for run in runs):
        table = read_table(store)
        assert list(table.index) == list(six_volumes[1].index)
        assert list(table["qs1"].notna()) == list(table["status"] == "ok")
        with xr.open_dataset(store / "results.nc") as published:
            assert len(published.scan) == 6
        time.sleep(0.1)
    assert [run.returncode for run in runs] == [0, 0]
    assert_as_undisturbed(store, six_volumes)
    assert not fsdist.verify(store).failed


def test_the_local_cluster_is_closed_to_the_network_and_to_other_users():
    def listening():
        processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        sockets = [socket for process in processes for socket in process.net_connections()]
        return {socket.laddr for socket in sockets if socket.status == "LISTEN"}

    before = listening()
    with local_client(Local(workers=1), None) as client:
        assert {address.ip for address in listening() - before} == {"127.0.0.1"}
        assert client.scheduler.address.startswith("tls://")
        with pytest.raises(OSError, match=r"reset|closed|Timed out"):
            Client(client.scheduler.address.replace("tls", "tcp"), timeout=1, set_as_default=False)


def test_a_script_needs_no_main_guard(store, six_volumes, tmp_path):
    (tmp_path / "script.py").write_text(
        f"import fsdist\nfsdist.screen({str(store)!r}, workers=1)\nprint('once')"
    )
    run = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("once\n", "")
    assert_as_undisturbed(store, six_volumes)


def test_a_worker_that_does_not_stop_is_killed():
    with local_client(Local(workers=1), None) as client:
        (worker,) = map(psutil.Process, client.run(os.getpid).values())
        worker.suspend()
    assert not worker.is_running()
