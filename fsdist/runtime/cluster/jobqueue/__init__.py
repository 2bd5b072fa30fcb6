"""A scheduler in this process, and workers as jobs of a batch system."""

import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import dask
from distributed import Client, Scheduler, Security, SpecCluster

from fsdist.errors import FsdistError
from fsdist.runtime.cluster.config import PLAIN_WORD, JobQueue
from fsdist.runtime.cluster.jobqueue.fleet import Fleet
from fsdist.runtime.cluster.jobqueue.job_scripts import KEYS_FILE
from fsdist.runtime.cluster.jobqueue.systems import SUBMIT_PROGRAMS
from fsdist.runtime.cluster.settings import DASK_SETTINGS, HTTP_ADDRESS, dask_log_level
from fsdist.runtime.cluster.watching import watched

_TEND_SECONDS = 0.25


class _QueueCluster(SpecCluster):
    most_threads = 0
    """What the cluster may grow to. A run keeps enough batches in flight to call for them all."""


@contextmanager
def jobqueue_client(queue: JobQueue) -> Iterator[Client]:
    """Yield a client at once. Jobs are submitted as it gets tasks, and cancelled at the end."""
    submit = SUBMIT_PROGRAMS[queue.system]
    if not shutil.which(submit):
        raise FsdistError(
            f"{submit} is not on the PATH. Run this on a machine that can submit {queue.system} "
            "jobs, or use a local cluster."
        )
    security = Security.temporary()
    with ExitStack() as stack:
        stack.enter_context(_unwinding_on_sigterm())
        stack.enter_context(dask.config.set(DASK_SETTINGS))
        cluster = stack.enter_context(_start_scheduler(queue, security))
        client = stack.enter_context(Client(cluster, set_as_default=False))
        folder = _private_folder(queue.shared_folder)
        fleet = Fleet(queue, folder, cluster.scheduler)
        stack.callback(lambda: _clear(folder, keep_logs=queue.keep_logs or fleet.had_failure))
        (folder / KEYS_FILE).touch(mode=0o600)
        keys = security.tls_worker_cert + security.tls_worker_key
        (folder / KEYS_FILE).write_text(keys, encoding="ascii")
        stack.callback(cluster.sync, fleet.disband)
        with watched(client, fleet.tend, _TEND_SECONDS):
            yield client


def _start_scheduler(queue: JobQueue, security: Security) -> SpecCluster:
    options = {
        **({"host": queue.host} if queue.host else {"interface": queue.interface}),
        "protocol": "tls",
        "port": 0,
        "security": security,
        "dashboard": False,
        "dashboard_address": HTTP_ADDRESS,
    }
    try:
        cluster = _QueueCluster(
            scheduler={"cls": Scheduler, "options": options},
            security=security,
            silence_logs=dask_log_level(),
        )
    except RuntimeError as error:
        raise FsdistError(
            f"The scheduler cannot listen: {error.__cause__ or error}. "
            "Check interface and host in [jobqueue]."
        ) from None
    cluster.most_threads = queue.max_jobs * queue.cores
    return cluster


def _private_folder(shared: Path) -> Path:
    """Make a folder for one run's keys and logs, which only this user can enter."""
    shared = shared.expanduser().absolute()
    # It is named in the job's directives, for which the systems have no common way of quoting.
    if not PLAIN_WORD.fullmatch(str(shared)):
        raise FsdistError(
            f"Batch systems misread the path {shared}. Set shared_folder to one that has only "
            "letters, digits and @+=:,./_-"
        )
    try:
        shared.mkdir(mode=0o700, parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(prefix=time.strftime("run-%Y%m%d-%H%M%S-"), dir=shared))
    except OSError as error:
        raise FsdistError(f"shared_folder {shared} cannot be used: {error.strerror}.") from None


def _clear(folder: Path, keep_logs: bool) -> None:
    (folder / KEYS_FILE).unlink(missing_ok=True)
    if not keep_logs:
        # Under a new name, so that a job that is just ending cannot add its mark meanwhile.
        shutil.rmtree(folder.rename(folder.with_suffix(".old")), ignore_errors=True)


@contextmanager
def _unwinding_on_sigterm() -> Iterator[None]:
    """A driver that is itself a job ends by SIGTERM, and must still cancel its workers' jobs."""
    is_ours = (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    )
    with ExitStack() as stack:
        if is_ours:
            signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            stack.callback(signal.signal, signal.SIGTERM, signal.SIG_DFL)
        yield
