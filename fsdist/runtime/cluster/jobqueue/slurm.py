"""What SLURM knows of jobs that have no worker."""

import asyncio
import re
import subprocess
from typing import NamedTuple

_ENDED = re.compile(
    "BOOT_FAIL|CANCELLED|COMPLETED|DEADLINE|FAILED|NODE_FAIL|OUT_OF_MEMORY|PREEMPTED|TIMEOUT"
)
# By default SLURM accepts a job that asks for more than one job may have, and holds it for ever.
# InvalidAccount and InvalidQOS are not final: sites without accounting are reported to show them
# on jobs that then start, and a site that enforces its accounts refuses the job at once.
_NEVER_STARTS = re.compile("PartitionTimeLimit|PerJob|PerNode")


class JobState(NamedTuple):
    job_id: str
    state: str
    reason: str

    @property
    def is_hopeless(self) -> bool:
        """Whether the job has ended or will never start."""
        return bool(_ENDED.fullmatch(self.state) or _NEVER_STARTS.search(self.reason))

    def __str__(self) -> str:
        return f"job {self.job_id} is {self.state} ({self.reason})"


async def job_states(job_ids: list[str]) -> list[JobState]:
    command = ["squeue", "-h", "--states=all", "--format=%i|%T|%r", f"--jobs={','.join(job_ids)}"]
    # A controller that does not answer says nothing about the jobs, so its status is ignored.
    answer = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True)
    return [JobState(*found) for found in re.findall(r"^(\d+)\|(\w+)\|(.*)$", answer.stdout, re.M)]
