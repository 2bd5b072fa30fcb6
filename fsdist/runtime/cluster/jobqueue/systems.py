"""The batch systems, and how each is asked for a job's cores, memory and time."""

import signal
from datetime import timedelta
from math import ceil
from typing import Any

from fsdist.runtime.cluster.config import JobQueue

# On import, dask-jobqueue makes Ctrl-C exit with status 0, or fails if this is not the main
# thread. It has no setting against that.
_set_handler, signal.signal = signal.signal, lambda *_: None
try:
    from dask_jobqueue import lsf, pbs, sge, slurm
    from dask_jobqueue.core import Job
finally:
    signal.signal = _set_handler


class _LsfJob(lsf.LSFJob):
    # Only a script on standard input has its directives read everywhere. Dask-jobqueue's own way
    # of doing that throws away the reason for a refusal.
    submit_command = """sh -c 'exec bsub <"$0"'"""
    job_id_regexp = r"Job <(?P<job_id>\d+)>"  # a site's own messages may come first


JOB_CLASSES: dict[str, type[Job]] = {
    "slurm": slurm.SLURMJob,
    "pbs": pbs.PBSJob,
    "sge": sge.SGEJob,
    "lsf": _LsfJob,
}
SUBMIT_PROGRAMS = {"slurm": "sbatch", "pbs": "qsub", "sge": "qsub", "lsf": "bsub"}


def request(queue: JobQueue) -> dict[str, Any]:
    """Return the arguments of the system's job class that say what a job asks for."""
    terms = {
        "queue": queue.queue,
        "project" if queue.system in ("sge", "lsf") else "account": queue.account,
        "walltime": _clock(queue.walltime, with_seconds=queue.system != "lsf"),
        "resource_spec": queue.resources,
        "job_extra_directives": [*_own_directives(queue), *queue.directives],
    }
    given = {key: value for key, value in terms.items() if value}
    return given | ({"use_stdin": False} if queue.system == "lsf" else {})


def _own_directives(queue: JobQueue) -> list[str]:
    if queue.system != "sge":
        return []
    # Grid Engine's queues ignore a script's first line by default, and a job has one slot.
    slots = [f"-pe {queue.parallel_environment} {queue.cores}"]
    return ["-S /bin/bash", *(slots if queue.parallel_environment else [])]


def _clock(walltime: timedelta, with_seconds: bool) -> str:
    hours, minutes = divmod(ceil(walltime.total_seconds() / 60), 60)
    return f"{hours:02}:{minutes:02}" + (":00" if with_seconds else "")
