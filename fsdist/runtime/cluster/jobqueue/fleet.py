"""As many batch jobs as there is work for, replaced when they end.

Dask's own Adaptive does not serve here. It sizes a cluster by the seconds of work submitted,
but a run submits only a window of short batches. Nor does it notice a job that was refused, that
died before joining, or that held several workers and was pre-empted.
"""

import asyncio
import logging
import math
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from distributed import Scheduler
from distributed.scheduler import WorkerState

from fsdist.errors import FsdistError
from fsdist.runtime.cluster.config import JobQueue
from fsdist.runtime.cluster.jobqueue.job_scripts import ENDED_SUFFIX, LOG_SUFFIX, worker_job
from fsdist.runtime.cluster.jobqueue.slurm import job_states

if TYPE_CHECKING:
    from dask_jobqueue.core import Job

_NOTICE_SECONDS = 20
# Longer than a nanny takes to replace a worker that a scan has killed.
_LOST_SECONDS = 120
_LONGEST_PAUSE_SECONDS = 60
_TRIES = 3
_FEWER_JOBS = "Going on with fewer jobs for now: %r"

_log = logging.getLogger(__name__)


@dataclass
class _Member:
    job: "Job"
    last_seen: float | None = None
    """When it last had a worker."""


def jobs_wanted(queue: JobQueue, ready_tasks: int) -> int:
    """Return the jobs that give a core to each task that could run now, within the limits."""
    return min(queue.max_jobs, max(queue.min_jobs, math.ceil(ready_tasks / queue.cores)))


def _answer(error: Exception) -> str:
    """Return what the submitting program printed, which dask-jobqueue quotes in its error."""
    _, *printed = re.split(r"stdout:\n|stderr:\n|output is:\n", str(error))
    return " ".join(" ".join(printed).split()) or "it gave no reason"


class Fleet:
    """The jobs of one run. It lives in the scheduler's event loop."""

    def __init__(self, queue: JobQueue, folder: Path, scheduler: Scheduler) -> None:
        self.had_failure = False
        self._queue, self._folder, self._scheduler = queue, folder, scheduler
        self._members: dict[str, _Member] = {}
        self._names = (f"job{number}" for number in count(1))
        self._failures: list[str] = []
        """Why jobs have failed to start since one last did."""
        self._began = self._last_needed = self._last_served = time.monotonic()
        self._next_submission = self._next_inquiry = self._began
        self._has_worked = False
        self._last_word = ""
        """What the batch system last said of a job that waits."""
        self._notices: set[str] = set()

    async def tend(self) -> None:
        """Submit and cancel jobs as needed. Raise if work waits and no worker will come."""
        await self._drop_ended()
        wanted = jobs_wanted(self._queue, self._ready_tasks())
        if len(self._members) <= wanted:
            self._last_needed = time.monotonic()
            await self._grow(wanted)
        elif time.monotonic() - self._last_needed > self._queue.idle_seconds:
            await self._shrink(wanted)
        self._require_prospects()

    async def disband(self) -> None:
        """Cancel every job."""
        for name in list(self._members):
            await self._cancel(name)

    def _ready_tasks(self) -> int:
        scheduler = self._scheduler
        assigned = sum(len(worker.processing) for worker in scheduler.workers.values())
        return assigned + len(scheduler.queued) + len(scheduler.unrunnable)

    def _workers_by_job(self) -> dict[str, list[WorkerState]]:
        workers: dict[str, list[WorkerState]] = {name: [] for name in self._members}
        for worker in self._scheduler.workers.values():
            workers.get(str(worker.name).partition("-")[0], []).append(worker)
        return workers

    async def _grow(self, wanted: int) -> None:
        while len(self._members) < wanted and time.monotonic() >= self._next_submission:
            if len(self._failures) >= _TRIES and not self._scheduler.workers:
                return
            name = next(self._names)
            try:
                job = await worker_job(self._queue, self._folder, self._scheduler.address, name)
            except (RuntimeError, ValueError) as error:
                refusal = f"The batch system refused a job: {_answer(error)}"
                if not (self._members or self._has_worked):
                    raise FsdistError(refusal) from None
                self._note_failure(refusal)
                self._give_notice(_FEWER_JOBS, refusal)
            else:
                self._members[name] = _Member(job)

    async def _shrink(self, wanted: int) -> None:
        # Jobs that are still in the queue have no workers, and so go first.
        by_job = sorted(self._workers_by_job().items(), key=lambda pair: len(pair[1]))
        for name, workers in by_job:
            if len(self._members) > wanted and not any(worker.processing for worker in workers):
                # Retiring moves their results to other workers, and is declined if it cannot.
                addresses = [worker.address for worker in workers]
                if addresses:
                    await self._scheduler.retire_workers(addresses, close_workers=True)
                if not any(address in self._scheduler.workers for address in addresses):
                    await self._cancel(name)

    async def _drop_ended(self) -> None:
        now, absent = time.monotonic(), {}
        for name, workers in self._workers_by_job().items():
            member = self._members[name]
            if not workers:
                absent[name] = member
                continue
            if member.last_seen is None:
                self._failures.clear()
            member.last_seen, self._has_worked = now, True
        hopeless = await self._inquire([member.job.job_id for member in absent.values()])
        marks = await asyncio.to_thread(self._marked_as_ended) if absent else set()
        for name, member in absent.items():
            is_lost = member.last_seen is not None and now - member.last_seen > _LOST_SECONDS
            if name in marks or member.job.job_id in hopeless or is_lost:
                await self._cancel(name)
                if member.last_seen is None:
                    self._note_failure(self._obituary(name, hopeless.get(member.job.job_id)))
                else:  # Its place in the queue is free, which may be all that others lacked.
                    self._failures.clear()
                    self._next_submission = now

    def _marked_as_ended(self) -> set[str]:
        return {mark.stem for mark in self._folder.glob(f"*{ENDED_SUFFIX}")}

    async def _inquire(self, job_ids: list[str]) -> dict[str, str]:
        """Ask about jobs that could leave no mark, ever more rarely to spare the controller."""
        now = time.monotonic()
        if self._queue.system != "slurm" or not job_ids or now < self._next_inquiry:
            return {}
        self._next_inquiry = now + min(_LONGEST_PAUSE_SECONDS, 1 + (now - self._began) / 4)
        states = await job_states(job_ids)
        self._last_word = f" SLURM says that {states[0]}." if states else ""
        return {state.job_id: str(state) for state in states if state.is_hopeless}

    async def _cancel(self, name: str) -> None:
        await self._members[name].job.close()
        del self._members[name]

    def _obituary(self, name: str, state: str | None) -> str:
        log = self._folder / (name + LOG_SUFFIX)
        with suppress(OSError):
            lines = log.read_text("utf-8", "replace").strip().splitlines() or ["(no output)"]
            return f"Jobs end before their workers join. {log} ends with: {lines[-1][:300]}"
        return (
            f"Jobs do not start: {state}. Check the [jobqueue] table, and that the nodes can "
            f"write to shared_folder ({self._folder.parent})."
        )

    def _note_failure(self, reason: str) -> None:
        self.had_failure = True
        self._failures.append(reason)
        pause = min(_LONGEST_PAUSE_SECONDS, len(self._failures) ** 2 / 2)
        self._next_submission = time.monotonic() + pause

    def _give_notice(self, message: str, detail: object) -> None:
        if message not in self._notices:
            self._notices.add(message)
            _log.warning(message, detail)

    def _require_prospects(self) -> None:
        if self._scheduler.workers and self._failures:
            self._give_notice(_FEWER_JOBS, self._failures[-1])
        if self._scheduler.workers or not self._ready_tasks():
            self._last_served = time.monotonic()
            return
        if len(self._failures) >= _TRIES and not self._members:
            raise FsdistError(self._failures[-1])
        waited = time.monotonic() - self._last_served
        if waited > self._queue.wait_seconds:
            raise FsdistError(
                f"No job has had a worker for {self._queue.wait_seconds:g} s. Look at the queue, "
                f"or raise wait_seconds.{self._last_word}"
            )
        if waited > _NOTICE_SECONDS:
            detail = f"Logs go to {self._folder}.{self._last_word}"
            self._give_notice("Waiting for a batch job to start. %s", detail)
