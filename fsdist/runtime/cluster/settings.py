"""What every scheduler and worker that fsdist starts does differently from dask's defaults."""

import logging
import os

WORKER_VARIABLES = {
    **dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], 1),
    "VECLIB_MAXIMUM_THREADS": 1,
    # Malloc is to keep a slab's pages for the next, since fresh ones double the cost of a read.
    "MALLOC_MMAP_THRESHOLD_": 32 * 2**20,
    "MALLOC_TOP_PAD_": 64 * 2**20,
}
DASK_SETTINGS = {
    "distributed.nanny.pre-spawn-environ": WORKER_VARIABLES,
    # Results are small, so a worker paused for its memory would never resume. Spilling would
    # put fingerprints on its disk.
    **{f"distributed.worker.memory.{limit}": False for limit in ("target", "spill", "pause")},
    "distributed.worker.profile.enabled": False,
    # Dask always opens an HTTP port. These leave it with nothing to serve.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}
HTTP_ADDRESS = "127.0.0.1:0"


def dask_log_level() -> int:
    """Dask's own messages would bury the one line that says what went wrong."""
    return logging.DEBUG if os.environ.get("FSDIST_DEBUG") else logging.CRITICAL
