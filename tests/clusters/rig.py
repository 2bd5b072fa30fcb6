"""What the tests of clusters and of deployments share: scans, their table, and processes."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
import psutil

import fsdist
from fsdist.store.views.table import read_table

ROOT = Path(__file__).parents[2]


def screened_locally(folder, client):
    """Return a folder of volumes, and the table that a run without a cluster gives them."""
    fsdist.write_volumes(folder / "scans", 3)
    fsdist.ingest_oct(folder / "scans", folder / "store", client=client)
    fsdist.screen(folder / "store")
    table = read_table(folder / "store")
    assert table["status"].tolist() == ["ok"] * 3
    return folder / "scans", table


def assert_same_table(store, table):
    pd.testing.assert_frame_equal(read_table(store), table, check_exact=True)


@contextmanager
def running(command, **options):
    """Keep a process and its children for the length of the block."""
    with subprocess.Popen(list(map(str, command)), start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)


def listening(pid):
    """Return the addresses at which a process accepts connections."""
    connections = psutil.Process(pid).net_connections("tcp")
    return {tuple(found.laddr) for found in connections if found.status == psutil.CONN_LISTEN}
