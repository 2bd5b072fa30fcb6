"""What SLURM knows of jobs that never ran their script."""

import asyncio
import re
import subprocess

_ENDED = re.compile("BOOT_FAIL|CANCELLED|COMPLETED|DEADLINE|FAILED|NODE_FAIL|OUT_OF_MEMORY|TIMEOUT")
# By default SLURM accepts a job that asks for more than one job may have, and holds it for ever.
_NEVER_STARTS = re.compile("PartitionTimeLimit|PerJob|InvalidAccount|InvalidQOS")


async def hopeless_jobs(job_ids: list[str]) -> dict[str, str]:
    """Return the state and its reason for each job that has ended or will never start."""
    command = ["squeue", "-h", "--states=all", "--format=%i|%T|%r", f"--jobs={','.join(job_ids)}"]
    # A controller that does not answer says nothing about the jobs, so its status is ignored.
    answer = await asyncio.to_thread(subprocess.run, command, capture_output=True, text=True)
    return {
        job_id: f"job {job_id} is {state} ({reason})"
        for job_id, state, reason in re.findall(r"^(\d+)\|(\w+)\|(.*)$", answer.stdout, re.M)
        if _ENDED.fullmatch(state) or _NEVER_STARTS.search(reason)
    }
