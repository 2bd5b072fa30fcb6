"""The process that keeps local workers running, and replaces one that dies or outgrows its memory.

Dask's nannies would start each worker as a new Python, which runs the user's script again and
takes over a second to import what it needs. On Linux this process imports once and forks. It
starts no thread, which is what makes forking safe.
"""

import gc
import json
import multiprocessing
import multiprocessing.connection
import os
import select
import signal
import sys
import threading
from contextlib import suppress
from importlib import import_module
from multiprocessing.process import BaseProcess
from typing import Any

import psutil

from fsdist.runtime.cluster.settings import DASK_SETTINGS, HTTP_ADDRESS, dask_log_level

# Windows cannot fork, and the system libraries of macOS do not survive it.
_FORKS = hasattr(os, "fork") and sys.platform == "linux"
_LIKELY_NEEDED = ["distributed", "fsdist.runtime.runs", "fsdist.compiling"]
_CHECK_SECONDS = 0.1
# As for dask's nanny: a little below the limit, so that the system does not act first.
_SHARE_OF_MEMORY = 0.95
_OBJECTS_BETWEEN_COLLECTIONS = 100_000  # at Python's default, collecting slows compiling


def main() -> None:
    """Take the driver's two messages, and keep its workers until it ends or stops this process."""
    gc.disable()
    driver = psutil.Process(int(sys.argv[1]))
    for module in _LIKELY_NEEDED if _FORKS else ():
        if not select.select([sys.stdin], [], [], 0)[0]:
            _load(module)
    needs = _receive()
    sys.path[:] = needs["path"]
    for module in ["distributed", *needs["modules"]] if _FORKS else ():
        _load(module)
    order = _receive()
    gc.freeze()  # or a worker's collections would copy the pages that it shares with this process
    _supervise(driver, order["count"], order["worker"])
    os._exit(0)


def run_worker(address: str, certificate: str, key: str, memory: int, folder: str) -> None:
    """Be a worker of one thread, until the scheduler or the supervisor is gone."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_supervisor, daemon=True).start()
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()  # or every fork would draw the same numbers

    import asyncio

    import dask
    from distributed import Security, Worker
    from distributed.utils import silence_logging_cmgr

    async def work() -> None:
        async with Worker(
            address,
            nthreads=1,
            host="127.0.0.1",
            protocol="tls",
            security=Security(
                tls_ca_file=certificate,
                tls_worker_cert=certificate,
                tls_worker_key=key,
                require_encryption=True,
            ),
            memory_limit=memory,
            local_directory=folder,
            dashboard_address=HTTP_ADDRESS,
        ) as worker:
            await worker.finished()

    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    gc.enable()
    with dask.config.set(DASK_SETTINGS), silence_logging_cmgr(dask_log_level()):
        asyncio.run(work())


def _load(module: str) -> None:
    import_module(module)
    if compiling := sys.modules.get("fsdist.compiling"):
        compiling.load_compiler()


def _receive() -> dict[str, Any]:
    if not (line := sys.stdin.buffer.readline()):
        os._exit(0)  # The driver has ended without needing workers.
    return json.loads(line)


def _supervise(driver: psutil.Process, count: int, arguments: dict[str, Any]) -> None:
    context: Any = multiprocessing.get_context("fork" if _FORKS else "spawn")
    workers: list[BaseProcess] = []
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with suppress(SystemExit, psutil.NoSuchProcess):
        while driver.is_running() and driver.status() != psutil.STATUS_ZOMBIE:
            workers = [worker for worker in workers if worker.is_alive()]
            while len(workers) < count:
                workers.append(context.Process(target=run_worker, kwargs=arguments))
                workers[-1].start()
            multiprocessing.connection.wait([each.sentinel for each in workers], _CHECK_SECONDS)
            for worker in workers:
                if _resident_bytes(worker) > _SHARE_OF_MEMORY * arguments["memory"]:
                    worker.kill()
    running = multiprocessing.active_children()
    for worker in running:
        worker.kill()
    for worker in running:
        worker.join()


def _resident_bytes(worker: BaseProcess) -> int:
    with suppress(psutil.Error):
        return int(psutil.Process(worker.pid).memory_info().rss)
    return 0


def _end_with_supervisor() -> None:
    if supervisor := multiprocessing.parent_process():
        supervisor.join()
        os._exit(1)
