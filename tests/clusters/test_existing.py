"""A scheduler and workers in processes of their own, joined with the example's TLS keys."""

import os
import pickletools
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from distributed.protocol.pickle import dumps

import fsdist
from fsdist.errors import FsdistError
from fsdist.profile.documents import read_toml
from fsdist.runtime.cluster import Cluster
from fsdist.runtime.cluster.config import ClusterConfig
from fsdist.runtime.cluster.existing import _AnnouncerAsText, _connect, _remotely
from testbed.servers import free_port
from tests.clusters.rig import ROOT, assert_same_table, listening, running, wait_until

SERVE = [sys.executable, "-m", "fsdist", "serve"]
PLAIN_WORKER = [sys.executable, "-m", "distributed.cli.dask_worker", "--no-dashboard"]


class Site:
    def __init__(self, folder):
        self.folder, self.keys, self.port = folder, folder / "keys", free_port()
        self.address = f"tls://127.0.0.1:{self.port}"
        subprocess.run(["bash", ROOT / "deploy/make-keys", self.keys], check=True)

    def config(self, address=None, extra=""):
        example = (ROOT / "configs/scheduler.toml").read_text()
        text = example.replace("~/.fsdist/keys", str(self.keys)).replace(
            '"tls://scheduler.example.org:8786"', f'"{address or self.address}"\n{extra}'
        )
        assert "example.org" not in text
        (self.folder / "cluster.toml").write_text(text)
        return self.folder / "cluster.toml"

    def start(self, *command, **variables):
        files = {"ca-file": "ca.crt", "cert": "tls.crt", "key": "tls.key"}
        tls = [f"--tls-{option}={self.keys / name}" for option, name in files.items()]
        variables = os.environ | {"TMPDIR": str(self.folder)} | variables
        return running([*command, *tls], cwd=self.folder, env=variables)

    def scheduler(self):
        return self.start(*SERVE, "scheduler", f"--host={self.address}")

    def worker(self, command=(*SERVE, "worker"), **variables):
        on_loopback = ["--host=127.0.0.1", "--dashboard-address=127.0.0.1:0"]
        return self.start(*command, self.address, "--no-nanny", *on_loopback, **variables)


@pytest.fixture(scope="module")
def site(tool, tmp_path_factory):
    tool("openssl")
    site = Site(tmp_path_factory.mktemp("site"))
    with site.scheduler() as scheduler:
        wait_until(lambda: ("127.0.0.1", site.port) in listening(scheduler.pid))
        yield site


@pytest.fixture
def observer(site):
    """Another client of the scheduler, which starts with no workers."""
    with _connect(read_toml(site.config(), ClusterConfig).scheduler) as client:
        wait_until(lambda: not client.nthreads())
        yield client


def has_tasks(client):
    return client.run_on_scheduler(lambda dask_scheduler: bool(dask_scheduler.tasks))


def statuses(store):
    return set(fsdist.open_results(store)["status"].values)


def test_the_example_gives_a_local_runs_table_and_leaves_the_cluster_running(
    site, observer, store, reference
):
    with site.worker():
        fsdist.screen(store, config=site.config())
        assert len(observer.nthreads()) == 1
    assert_same_table(store, reference[1])


def test_a_worker_of_another_version_is_refused(site, observer, store, other_version):
    with site.worker(PYTHONPATH=str(other_version)):
        observer.wait_for_workers(1, timeout=120)
        for cluster in ({"config": site.config()}, {"client": observer}):
            with pytest.raises(FsdistError, match=r"Worker tls://\S+ has fsdist 0\.0\.1 on Python"):
                fsdist.screen(store, **cluster)
    assert statuses(store) == {"pending"}


@pytest.mark.parametrize("installed", ["fsdist 0.0.1", "no fsdist"])
def test_a_wrong_worker_that_joins_late_stops_the_run_and_no_scan_is_blamed(
    site, observer, store, other_version, installed, tmp_path
):
    (tmp_path / "fsdist.py").write_text("raise ImportError")
    path = tmp_path if installed == "no fsdist" else other_version
    with ThreadPoolExecutor() as pool:
        run = pool.submit(fsdist.screen, store, config=site.config(extra="wait_seconds = 30"))
        wait_until(lambda: has_tasks(observer))
        with site.worker(PLAIN_WORKER, PYTHONPATH=str(path)):
            assert f"has {installed}" in str(run.exception(timeout=120))
    assert statuses(store) == {"pending"}


def test_what_asks_for_versions_holds_no_bytecode_and_needs_no_fsdist():
    for sent in (_remotely("installed"), _AnnouncerAsText()):
        words = {word for _, word, _ in pickletools.genops(dumps(sent)) if isinstance(word, str)}
        modules = {word.partition(".")[0] for word in words}
        assert "builtins" in modules
        assert not modules & {"cloudpickle", "fsdist", "types"}


def test_a_worker_of_another_python_is_refused(site, observer, store):
    with site.worker():
        observer.wait_for_workers(1, timeout=120)
        pretend = "import sys, types; sys.version_info = types.SimpleNamespace(major=3, minor=99)"
        observer.run(exec, pretend)
        with pytest.raises(FsdistError, match=r"on Python 3\.99, but this is fsdist"):
            fsdist.screen(store, client=observer)


def test_a_scheduler_without_workers_is_given_up_on(site, observer, store):
    with pytest.raises(FsdistError, match=r"has had no worker for 0\.5 s"):
        fsdist.screen(store, config=site.config(extra="wait_seconds = 0.5"))


def test_workers_are_not_missed_while_the_driver_needs_none(site, observer):
    with closing(Cluster(config=site.config(extra="wait_seconds = 0.1"))) as cluster:
        client = cluster.connect()
        time.sleep(0.7)
        assert client.status == "running"


def test_a_scheduler_that_dies_stops_the_run(tool, store, tmp_path):
    tool("openssl")
    site = Site(tmp_path)
    config = site.config(extra="connect_seconds = 1")
    with ThreadPoolExecutor() as pool:
        with site.scheduler() as scheduler:
            wait_until(lambda: ("127.0.0.1", site.port) in listening(scheduler.pid))
            run = pool.submit(fsdist.screen, store, config=config)
            with _connect(read_toml(config, ClusterConfig).scheduler) as observer:
                wait_until(lambda: has_tasks(observer))
        assert "connection to the scheduler was lost" in str(run.exception(timeout=120))
    assert statuses(store) == {"pending"}


def test_no_scheduler_gives_one_line(store, fsdist_command):
    address = f"127.0.0.1:{free_port()}"
    done = fsdist_command("screen", store, "--scheduler", address)
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert f"No scheduler answers at tcp://{address}: Connection refused" in line


def test_keys_of_another_cluster_are_turned_away(site, store, tmp_path):
    config = Site(tmp_path).config(site.address, "connect_seconds = 1")
    with pytest.raises(FsdistError, match="the handshake failed"):
        fsdist.screen(store, config=config)


def test_tls_without_keys_says_where_they_go(site, store):
    with pytest.raises(FsdistError, match=r"needs keys.*\[scheduler.tls\]"):
        fsdist.screen(store, scheduler=site.address)


def test_keys_are_never_ignored(site, store):
    with pytest.raises(FsdistError, match="must start with tls://"):
        fsdist.screen(store, config=site.config(site.address.replace("tls:", "tcp:")))


def test_missing_and_unfit_key_files_are_told_apart(site, store, tmp_path):
    own = Site(tmp_path)
    (own.keys / "tls.key").unlink()
    with pytest.raises(FsdistError, match=r"missing: \S+tls.key$"):
        fsdist.screen(store, config=own.config())
    (own.keys / "tls.key").write_bytes((site.keys / "tls.key").read_bytes())
    with pytest.raises(FsdistError, match="a key that fits the certificate"):
        fsdist.screen(store, config=own.config())


@pytest.mark.parametrize("address", ["127.0.0.1", "127.0.0.1:99999", "http://127.0.0.1:1/status"])
def test_what_is_no_address_is_refused(store, address):
    with pytest.raises(FsdistError, match="tls://HOST:PORT"):
        fsdist.screen(store, scheduler=address)


def test_a_node_does_not_start_without_keys(tmp_path):
    command = [*SERVE, "scheduler", f"--host=127.0.0.1:{free_port()}"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode != 0
    assert "TLS keys" in done.stderr
