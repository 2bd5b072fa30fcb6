"""Worker processes on this machine, closed to its other users."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster
from distributed.system import MEMORY_LIMIT

from fsdist.runtime.cluster.config import Local
from fsdist.runtime.cluster.processes import START_METHOD, ctrl_c_held_back
from fsdist.runtime.cluster.settings import DASK_SETTINGS, HTTP_ADDRESS, dask_log_level

_LOCAL_SETTINGS = DASK_SETTINGS | {
    "distributed.worker.multiprocessing-method": START_METHOD,
    # Nothing pre-empts local workers, so a second death is enough to look for the scan at fault.
    "distributed.scheduler.allowed-failures": 1,
}
_BYTES_A_WORKER = 2**30


@contextmanager
def local_client(local: Local, widest: int | None) -> Iterator[Client]:
    with ExitStack() as started:
        started.enter_context(dask.config.set(_LOCAL_SETTINGS))
        private_folder = started.enter_context(tempfile.TemporaryDirectory(prefix="fsdist-"))
        with ctrl_c_held_back():
            cluster = LocalCluster(
                n_workers=local.workers or _default_workers(widest),
                threads_per_worker=1,
                # Not a share of the machine: one scan may need more, while the others need less.
                memory_limit=local.memory or MEMORY_LIMIT,
                host="127.0.0.1",
                # Loopback is shared with the machine's other users; keys made for this run are not.
                security=True,
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": HTTP_ADDRESS},
                local_directory=private_folder,
                silence_logs=dask_log_level(),
            )
            started.enter_context(cluster)
            client = started.enter_context(Client(cluster, set_as_default=False))
        yield client


def grow(client: Client, widest: int | None) -> None:
    """Add workers to a default cluster that was started for a narrower step."""
    if (wanted := _default_workers(widest)) > len(client.cluster.workers):
        client.cluster.scale(wanted)


def _default_workers(widest: int | None) -> int:
    return max(1, min(CPU_COUNT, MEMORY_LIMIT // _BYTES_A_WORKER, widest or CPU_COUNT))
