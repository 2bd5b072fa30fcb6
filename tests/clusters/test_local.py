"""The launcher's workers. What faults do to a run on them is in tests/faults."""

import os
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from distributed import KilledWorker

from fsdist.errors import FsdistError
from fsdist.runtime.cluster.config import Local
from fsdist.runtime.cluster.local import local_client
from tests.clusters.rig import wait_until


def is_gone(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


def test_workers_draw_their_own_numbers_and_one_that_outgrows_its_memory_is_replaced():
    with local_client(Local(workers=2, memory="500 MB"), None) as client:
        assert len(set(client.run(lambda: np.random.random()).values())) == 2  # noqa: NPY002
        with pytest.raises(KilledWorker):
            client.submit(lambda: (np.ones(500 * 10**6, np.uint8), time.sleep(60))).result()
        client.wait_for_workers(2, timeout=120)


def test_a_default_cluster_grows_and_a_killed_launcher_stops_the_run():
    def run():
        with local_client(Local(), 1) as client:
            client.cluster.grow(2)
            workers.extend(map(psutil.Process, client.run(os.getpid).values()))
            workers[0].parent().kill()
            wait_until(lambda: client.status != "running")

    workers = []
    with pytest.raises(FsdistError, match="workers were killed"):
        run()
    assert len(workers) == min(2, os.cpu_count())
    wait_until(lambda: all(map(is_gone, workers)))


def test_workers_end_with_a_killed_driver_and_see_its_modules(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/own.py").write_text("import os\ndef pid(): return os.getpid()")
    script = f"""if True:
        import sys, time
        from fsdist.runtime.cluster import Cluster
        from fsdist.runtime.cluster.local.launcher import start_early
        start_early()
        sys.path.append({str(tmp_path / "mine")!r})
        import own
        cluster = Cluster(workers=1)
        client = cluster.connect()
        print(client.submit(own.pid).result(), flush=True)
        client.submit(time.sleep, 600).result()
    """
    variables = os.environ | {"TMPDIR": str(tmp_path)}
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=variables) as driver:
        try:
            worker = psutil.Process(int(driver.stdout.readline()))
            processes = [worker, worker.parent()]
        finally:
            driver.kill()
    wait_until(lambda: all(map(is_gone, processes)), seconds=20)
