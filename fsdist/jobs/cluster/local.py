"""Worker processes on this machine, closed to its other users."""

import logging
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import dask
import loky  # noqa: F401  (registers the start method named below)
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster

from fsdist.jobs.cluster.config import Local

_LOCAL_SETTINGS = {
    # Unlike spawn, loky does not run the user's script again in each worker.
    "distributed.worker.multiprocessing-method": "loky",
    # Dask's default also has malloc hand back each slab's pages, which doubles the cost of a read.
    "distributed.nanny.pre-spawn-environ": dict.fromkeys(
        ["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], 1
    ),
    "distributed.scheduler.allowed-failures": 1,
    "distributed.worker.profile.enabled": False,
    # Dask always opens an HTTP port. These leave it with nothing to serve.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}
# Ctrl-C reaches the whole process group, but it is for the driver to wind the run down.
_IGNORE_CTRL_C = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)\n"


@contextmanager
def local_client(local: Local, widest: int | None) -> Iterator[Client]:
    with (
        dask.config.set(_LOCAL_SETTINGS),
        tempfile.TemporaryDirectory(prefix="fsdist-") as private_folder,
        LocalCluster(
            n_workers=local.workers or min(CPU_COUNT, widest or CPU_COUNT),
            threads_per_worker=1,
            memory_limit=local.memory or "auto",
            host="127.0.0.1",
            # Loopback is shared with the machine's other users; keys made for this run are not.
            security=True,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            local_directory=private_folder,
            preload=[_IGNORE_CTRL_C],
            silence_logs=logging.DEBUG if os.environ.get("FSDIST_DEBUG") else logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client
