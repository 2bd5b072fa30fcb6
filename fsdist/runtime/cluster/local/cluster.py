"""The scheduler of a local cluster, which runs in the driver, and how the cluster ends."""

import asyncio
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import dask
from dask.system import CPU_COUNT
from dask.utils import parse_bytes
from distributed import Client, Scheduler, Security, SpecCluster, Worker
from distributed.system import MEMORY_LIMIT

from fsdist.errors import FsdistError
from fsdist.runtime.cluster.config import Local
from fsdist.runtime.cluster.local.launcher import Launcher
from fsdist.runtime.cluster.settings import DASK_SETTINGS, HTTP_ADDRESS, dask_log_level
from fsdist.runtime.cluster.watching import watched

_LOCAL_SETTINGS = DASK_SETTINGS | {
    # Nothing pre-empts local workers, so a second death is enough to look for the scan at fault.
    "distributed.scheduler.allowed-failures": 1,
    # The supervisor sees a worker die. A silent one is only busy, or the laptop was asleep.
    "distributed.scheduler.worker-ttl": None,
}
_BYTES_A_WORKER = 2**30
_START_SECONDS = 300  # imports from a busy network file system can take minutes
_FINISH_SECONDS = 4
_POLL_SECONDS = 0.005
_CHECK_SECONDS = 0.5


class LocalCluster(SpecCluster):
    """A scheduler on loopback, and the launchers that keep its workers."""

    def __init__(self, local: Local, folder: str) -> None:
        # Loopback is shared with the machine's other users; keys made for this run are not.
        security = Security.temporary()
        options = {
            "host": "127.0.0.1",
            "protocol": "tls",
            "port": 0,
            "security": security,
            "dashboard": False,
            "dashboard_address": HTTP_ADDRESS,
        }
        self._launchers: list[Launcher] = []
        self._count = 0
        self._worker = {
            "certificate": security.tls_worker_cert,
            "key": security.tls_worker_key,
            # Not a share of the machine: one scan may need more, while the others need less.
            "memory": min(MEMORY_LIMIT, parse_bytes(local.memory or MEMORY_LIMIT)),
            "folder": folder,
        }
        super().__init__(
            scheduler={"cls": Scheduler, "options": options},
            security=security,
            silence_logs=dask_log_level(),
        )

    def grow(self, widest: int | None) -> None:
        """Add workers to a default cluster that was started for a narrower step."""
        if (more := _default_workers(widest) - self._count) > 0:
            launcher = Launcher()
            launcher.prepare()
            self.add_workers(launcher, more)

    def add_workers(self, launcher: Launcher, count: int) -> None:
        """Start workers and wait for them, so that the first does not get all of the tasks."""
        self._launchers.append(launcher)
        self._count += count
        launcher.start_workers(count, address=self.scheduler.address, **self._worker)
        deadline = time.monotonic() + _START_SECONDS
        while len(self.scheduler.workers) < self._count:
            if launcher.has_ended or time.monotonic() > deadline:
                raise FsdistError("The local workers did not start. FSDIST_DEBUG=1 shows why.")
            time.sleep(_POLL_SECONDS)

    async def require_launchers(self) -> None:
        if any(launcher.has_ended for launcher in self._launchers):
            raise FsdistError("The local workers were killed. Run the command again to go on.")

    def end_workers(self, client: Client) -> None:
        """Give a task that is under way a moment to finish its writing, and end them all."""
        try:
            with suppress(Exception):
                client.sync(client.run, _finish_task, callback_timeout=_FINISH_SECONDS)
        finally:
            for launcher in self._launchers:
                launcher.close()


@contextmanager
def started_client(local: Local, widest: int | None, launcher: Launcher) -> Iterator[Client]:
    with ExitStack() as started:
        started.enter_context(dask.config.set(_LOCAL_SETTINGS))
        folder = tempfile.TemporaryDirectory(prefix="fsdist-", ignore_cleanup_errors=True)
        with _ctrl_c_held_back():
            cluster = started.enter_context(LocalCluster(local, started.enter_context(folder)))
            client = started.enter_context(Client(cluster, set_as_default=False))
        started.callback(cluster.end_workers, client)
        cluster.add_workers(launcher, local.workers or _default_workers(widest))
        with watched(client, cluster.require_launchers, _CHECK_SECONDS):
            yield client


def _default_workers(widest: int | None) -> int:
    return max(1, min(CPU_COUNT, MEMORY_LIMIT // _BYTES_A_WORKER, widest or CPU_COUNT))


async def _finish_task(dask_worker: Worker) -> None:
    while dask_worker.state.executing_count:
        await asyncio.sleep(_POLL_SECONDS)
    sys.stdout.flush()  # what a user's function has printed


@contextmanager
def _ctrl_c_held_back() -> Iterator[None]:
    """Let a block finish before Ctrl-C takes effect. A cluster cannot stop while half started."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    pressed = threading.Event()
    earlier = signal.signal(signal.SIGINT, lambda *_: pressed.set())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, earlier)
    if pressed.is_set():
        signal.raise_signal(signal.SIGINT)
