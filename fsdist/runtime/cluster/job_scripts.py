"""The batch job that starts workers, in the words of each batch system."""

import shlex
import sys
from datetime import timedelta
from math import ceil
from pathlib import Path
from typing import Any
from unittest.mock import patch

import fsdist
from fsdist.runtime.cluster.config import JobQueue

# On import, dask-jobqueue makes Ctrl-C exit with status 0, or fails if this is not the main thread.
with patch("signal.signal"):
    from dask_jobqueue import htcondor, lsf, moab, oar, pbs, sge, slurm
    from dask_jobqueue.core import Job

KEYS_FILE = "keys.pem"
ENDED_SUFFIX = ".ended"
LOG_SUFFIX = ".log"

JOB_CLASSES: dict[str, type[Job]] = {
    "slurm": slurm.SLURMJob,
    "pbs": pbs.PBSJob,
    "sge": sge.SGEJob,
    "lsf": lsf.LSFJob,
    "oar": oar.OARJob,
    "moab": moab.MoabJob,
    "htcondor": htcondor.HTCondorJob,
}


def worker_job(queue: JobQueue, folder: Path, scheduler: str, name: str) -> Job:
    """Describe a job whose workers join `scheduler`. Awaiting it submits it.

    The job reads its keys from `folder`, and leaves its log there and a mark when it ends.
    """
    keys = str(folder / KEYS_FILE)
    arguments = [
        *("--nworkers", str(queue.cores)),
        *("--tls-ca-file", keys, "--tls-cert", keys, "--tls-key", keys),
        *queue.worker_arguments,
    ]
    mark_end = f"touch {shlex.quote(str(folder / (name + ENDED_SUFFIX)))}"
    return JOB_CLASSES[queue.system](
        shlex.quote(scheduler),
        name=name,
        job_name="fsdist-worker",
        cores=queue.cores,
        processes=queue.cores,
        memory=queue.memory,
        interface=queue.interface,
        python=shlex.quote(queue.python or sys.executable),
        worker_command="fsdist.runtime.cluster.serve worker",
        worker_extra_args=[shlex.quote(argument) for argument in arguments],
        job_script_prologue=[
            f"trap {shlex.quote(mark_end)} EXIT",
            # Or the job would end, and its workers be killed, before they removed their scratch.
            "trap : TERM",
            f"exec >>{shlex.quote(str(folder / (name + LOG_SUFFIX)))} 2>&1",
            f"export FSDIST_DRIVER_VERSION={shlex.quote(fsdist.__version__)}",
            *queue.prologue,
        ],
        job_directives_skip=queue.skip_directives,
        log_directory=str(folder),
        **_request(queue),
    )


def _request(queue: JobQueue) -> dict[str, Any]:
    if queue.system == "htcondor":
        pairs = (directive.split("=", 1) for directive in queue.directives)
        directives = {key.strip(): value.strip() for key, value in pairs}
        return {"disk": queue.disk, "job_extra_directives": directives}
    request = {
        "queue": queue.queue,
        "project" if queue.system in ("sge", "lsf", "oar") else "account": queue.account,
        "walltime": _clock(queue.walltime, with_seconds=queue.system != "lsf"),
        "resource_spec": queue.resources,
        "job_extra_directives": queue.directives,
    }
    return {key: value for key, value in request.items() if value}


def _clock(walltime: timedelta, with_seconds: bool) -> str:
    hours, minutes = divmod(ceil(walltime.total_seconds() / 60), 60)
    return f"{hours:02}:{minutes:02}" + (":00" if with_seconds else "")
