"""The batch job that starts workers."""

import shlex
import sys
from pathlib import Path

import fsdist
from fsdist.runtime.cluster.config import JobQueue
from fsdist.runtime.cluster.jobqueue.systems import JOB_CLASSES, Job, request

KEYS_FILE = "keys.pem"
ENDED_SUFFIX = ".ended"
LOG_SUFFIX = ".log"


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
        worker_command="fsdist serve worker",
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
        **request(queue),
    )
