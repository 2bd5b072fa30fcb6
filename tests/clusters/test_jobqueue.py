"""Real workers, behind a stand-in for qsub that starts each job at once and needs no root."""

import os
import signal
import stat
import sys
import time
import tomllib
import urllib.error
import urllib.request
from functools import partial

import dask
import pytest
import tomli_w
from distributed import Client

import fsdist
from fsdist.errors import FsdistError
from fsdist.runtime.batches import run_on_cluster
from fsdist.runtime.cluster import Cluster
from tests.clusters.rig import ROOT, assert_same_table, listening, running, wait_until

RUN_JOB = """
cp "$1" "$JOBS/$$.sh"
cd "$JOBS"
setsid bash "$JOBS/$$.sh" >/dev/null 2>&1 &
echo $! | tee -a "$JOBS/submitted"
"""


class Pbs:
    def __init__(self, folder):
        self.folder, self.shared, self.scratch = folder, folder / "shared", folder / "scratch"
        self.scratch.mkdir(parents=True)
        self.install("qsub", RUN_JOB)
        self.install("qdel", 'echo "$1" >>"$JOBS/cancelled"; kill -TERM -- "-$1"')

    def install(self, name, body):
        (self.folder / name).write_text(f"#!/bin/bash\nJOBS={self.folder}\n{body}")
        (self.folder / name).chmod(0o700)

    def hold_jobs(self):
        self.install("qsub", 'echo 7 | tee -a "$JOBS/submitted"')
        self.install("qdel", 'echo "$1" >>"$JOBS/cancelled"')

    def config(self, **changes):
        """The example, cut down to this machine."""
        queue = tomllib.loads((ROOT / "configs/pbs.toml").read_text())["jobqueue"]
        queue |= {"cores": 1, "max_jobs": 1, "host": "127.0.0.1", "shared_folder": str(self.shared)}
        queue["prologue"].append(f"export TMPDIR={self.scratch}")
        (self.folder / "pbs.toml").write_text(tomli_w.dumps({"jobqueue": queue | changes}))
        return self.folder / "pbs.toml"

    def jobs(self, state):
        record = self.folder / state
        return record.read_text().split() if record.exists() else []


@pytest.fixture
def pbs(tmp_path, monkeypatch):
    pbs = Pbs(tmp_path / "pbs")
    monkeypatch.setenv("PATH", f"{pbs.folder}{os.pathsep}{os.environ['PATH']}")
    yield pbs
    assert sorted(pbs.jobs("submitted")) == sorted(pbs.jobs("cancelled"))
    assert not list(pbs.shared.rglob("*.pem"))


@pytest.fixture
def connect():
    clusters = []

    def start(config):
        clusters.append(Cluster(config=config))
        return clusters[-1].connect()

    yield start
    for cluster in clusters:
        cluster.close()


def test_the_pbs_example_gives_a_local_runs_table_and_leaves_nothing(pbs, store, reference):
    fsdist.screen(store, config=pbs.config())
    assert_same_table(store, reference[1])
    assert not list(pbs.shared.iterdir())
    wait_until(lambda: not list(pbs.scratch.iterdir()))


def test_jobs_follow_the_work_and_a_pre_empted_one_is_replaced(pbs, connect, tmp_path):
    client = connect(pbs.config(cores=2, max_jobs=2, idle_seconds=0.5))
    assert not pbs.jobs("submitted")

    def batches():
        """Short ones, for which dask's own rule would never ask for a second job."""
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline and len(client.nthreads()) < 4:
            yield ["before"]
        os.killpg(int(pbs.jobs("submitted")[0]), signal.SIGTERM)
        while time.monotonic() < deadline and len(pbs.jobs("submitted")) < 3:
            yield ["after"]

    def graph(batch):
        return dask.delayed(lambda: time.sleep(0.05) or [batch[0]])()

    results = list(run_on_cluster(client, batches(), graph))
    assert all(items == rows for items, rows in results)
    assert len(pbs.jobs("submitted")) == 3
    wait_until(lambda: len(pbs.jobs("cancelled")) == 3 and not client.nthreads())


def test_the_cluster_is_closed_to_other_users(pbs, connect):
    client = connect(pbs.config(min_jobs=1))
    client.wait_for_workers(1, timeout=120)
    (keys,) = pbs.shared.rglob("*.pem")
    (scratch,) = pbs.scratch.iterdir()
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (keys, keys.parent, scratch)]
    assert modes == [0o600, 0o700, 0o700]

    secret = keys.read_text().splitlines()[-3]
    written = [path for path in pbs.folder.rglob("*") if path.is_file()]
    assert {".sh", ".log"} <= {path.suffix for path in written}
    assert [path for path in written if secret in path.read_text()] == [keys]

    def describe(dask_worker):
        return os.getpid(), dict(os.environ), dask_worker.local_directory, dask_worker.service_ports

    ((pid, variables, folder, ports),) = client.run(describe).values()
    assert "MALLOC_TRIM_THRESHOLD_" not in variables
    assert folder.startswith(str(scratch))
    assert list(client.nthreads().values()) == [1]
    assert {host for host, _ in listening(pid) | listening(os.getpid())} == {"127.0.0.1"}
    for port in (ports["dashboard"], client.cluster.scheduler.http_server.port):
        with pytest.raises(urllib.error.HTTPError, match="404"):
            urllib.request.urlopen(f"http://127.0.0.1:{port}/health")
    with pytest.raises(OSError, match=r"reset|closed|Timed out"):
        Client(client.scheduler.address.replace("tls:", "tcp:"), timeout=0.5, set_as_default=False)


def test_a_missing_submit_command_is_named(pbs, store, monkeypatch):
    monkeypatch.setenv("PATH", str(pbs.folder))
    with pytest.raises(FsdistError, match="sbatch is not on the PATH"):
        fsdist.screen(store, config=ROOT / "configs/slurm.toml")


def test_a_refused_job_stops_the_run_with_the_systems_reason(pbs, store):
    pbs.install("qsub", "echo 'qsub: Unknown queue' >&2; exit 170")
    with pytest.raises(FsdistError, match=r"refused a job: qsub: Unknown queue$"):
        fsdist.screen(store, config=pbs.config())


def test_lsf_gets_the_script_on_standard_input_and_its_refusal_is_passed_on(pbs, store):
    pbs.install("bsub", "echo 'Project 12:'; grep -- '-q ' >&2; echo 'No such queue' >&2; exit 255")
    config = pbs.config(system="lsf")
    config.write_text(config.read_text().replace("resources =", "# "))
    with pytest.raises(FsdistError, match=r"a job: Project 12: #BSUB -q workq No such queue$"):
        fsdist.screen(store, config=config)


def test_a_limit_on_jobs_leaves_the_run_to_those_it_has(pbs, store, reference, caplog):
    pbs.install("qsub", f'[[ -e $JOBS/submitted ]] && echo "over the limit" >&2 && exit 1{RUN_JOB}')
    fsdist.screen(store, config=pbs.config(max_jobs=3))
    assert_same_table(store, reference[1])
    assert "over the limit" in caplog.text


def test_jobs_that_die_at_the_start_stop_the_run_and_their_logs_are_kept(pbs, store):
    with pytest.raises(FsdistError, match=r"job\d.log ends with: .*/gone/python: No such file"):
        fsdist.screen(store, config=pbs.config(python="/gone/python", max_jobs=3))
    assert len(list(pbs.shared.rglob("*.log"))) == len(pbs.jobs("submitted")) >= 3
    assert set(fsdist.open_results(store)["status"].values) == {"pending"}


def test_nodes_with_another_version_are_refused(pbs, store, other_version):
    config = pbs.config(prologue=[f"export PYTHONPATH={other_version}"], max_jobs=3)
    with pytest.raises(FsdistError, match=r"has fsdist 0\.0\.1, but the run has"):
        fsdist.screen(store, config=config)


def test_jobs_that_never_start_are_given_up_on(pbs, store):
    pbs.hold_jobs()
    with pytest.raises(FsdistError, match=r"No job has had a worker for 0\.5 s"):
        fsdist.screen(store, config=pbs.config(wait_seconds=0.5))


def test_ctrl_c_cancels_the_jobs_and_is_not_reported_as_success(pbs, store):
    pbs.hold_jobs()
    command = [sys.executable, "-m", "fsdist", "screen", store, "--config", pbs.config()]
    # A test runner in the background hands down an ignored SIGINT.
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with running(command, preexec_fn=heed_ctrl_c) as driver:
        wait_until(lambda: pbs.jobs("submitted"))
        driver.send_signal(signal.SIGINT)
        assert driver.wait(timeout=120) == 130
    assert pbs.jobs("cancelled") == ["7"]


def test_an_unknown_interface_is_named(pbs, store):
    config = pbs.config()
    config.write_text(config.read_text().replace('host = "127.0.0.1"', 'interface = "nosuch0"'))
    with pytest.raises(FsdistError, match=r"cannot listen: .*nosuch0"):
        fsdist.screen(store, config=config)


def test_a_shared_folder_that_directives_would_garble_is_refused(pbs, store, tmp_path):
    with pytest.raises(FsdistError, match="Set shared_folder"):
        fsdist.screen(store, config=pbs.config(shared_folder=str(tmp_path / "my runs")))
