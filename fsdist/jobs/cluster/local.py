"""Worker processes on this machine, closed to its other users."""

import os
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster
from distributed.system import MEMORY_LIMIT
from loky.backend.process import LokyProcess

from fsdist.jobs.cluster.config import Local
from fsdist.jobs.cluster.settings import DASK_SETTINGS, HTTP_ADDRESS, dask_log_level

_LOCAL_SETTINGS = DASK_SETTINGS | {
    # Unlike spawn, loky does not run the user's script again in each worker.
    "distributed.worker.multiprocessing-method": "loky",
    # Nothing pre-empts local workers, so a second death is enough to look for the scan at fault.
    "distributed.scheduler.allowed-failures": 1,
}
_BYTES_A_WORKER = 2**30
# Ctrl-C reaches the whole process group, but it is for the driver to wind the run down.
_IGNORE_CTRL_C = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)\n"


def _kill(process: LokyProcess) -> None:
    with suppress(ProcessLookupError):
        os.kill(process.pid, signal.SIGKILL)


# Dask kills a worker that is slow to stop, with a method that loky's processes lack.
LokyProcess.kill = _kill


@contextmanager
def local_client(local: Local, widest: int | None) -> Iterator[Client]:
    with (
        dask.config.set(_LOCAL_SETTINGS),
        tempfile.TemporaryDirectory(prefix="fsdist-") as private_folder,
        LocalCluster(
            n_workers=local.workers or _default_workers(widest),
            threads_per_worker=1,
            # Not a share of the machine: one large scan may need more, while the others need less.
            memory_limit=local.memory or MEMORY_LIMIT,
            host="127.0.0.1",
            # Loopback is shared with the machine's other users; keys made for this run are not.
            security=True,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": HTTP_ADDRESS},
            local_directory=private_folder,
            preload=[_IGNORE_CTRL_C],
            silence_logs=dask_log_level(),
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def grow(client: Client, widest: int | None) -> None:
    """Add workers to a default cluster that was started for a narrower step."""
    if (wanted := _default_workers(widest)) > len(client.cluster.workers):
        client.cluster.scale(wanted)


def _default_workers(widest: int | None) -> int:
    return max(1, min(CPU_COUNT, MEMORY_LIMIT // _BYTES_A_WORKER, widest or CPU_COUNT))
