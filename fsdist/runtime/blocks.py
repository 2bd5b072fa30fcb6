"""Running work that is not one scan's: blocks of pairs, or the trials of a study."""

from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import CancelledError
from itertools import islice
from typing import TYPE_CHECKING, Any

import dask
from dask.delayed import Delayed

from fsdist.errors import FsdistError
from fsdist.runtime.batches import thread_count
from fsdist.runtime.runs import Run
from fsdist.runtime.summary import Progress

if TYPE_CHECKING:
    from distributed import Client, Future

_TASKS_A_THREAD = 8  # in flight: the others stay busy while a slow task holds up the results


def run_in_order(
    run: Run, step: str, tasks: Iterable[tuple[Delayed, int]], total: int, is_small: bool = False
) -> Generator[Any, None, None]:
    """Yield each task's result in turn, holding only a few at a time. An error stops the run.

    A task comes from `tasks.task`, with its share of the `total` that progress is shown in. Work
    that `is_small` is done in this process, unless the user chose a cluster.
    """
    is_chosen = any(
        each is not None for each in (run.client, run.workers, run.scheduler, run.config)
    )
    if is_small and not is_chosen:
        results = ((dask.get(task.dask, task.key), share) for task, share in tasks)
    else:
        results = _on_cluster(run.connect(), tasks)
    done, report = 0, run.progress if total else None
    try:
        if report:
            report(Progress(step, done, total, 0))
        for result, share in results:
            done += share
            if report and share:
                report(Progress(step, done, total, 0))
            yield result
    finally:
        results.close()


def _on_cluster(
    client: "Client", tasks: Iterable[tuple[Delayed, int]]
) -> Generator[tuple[Any, int], None, None]:
    from distributed import KilledWorker

    waiting = enumerate(tasks)
    running: deque[tuple[Future, int]] = deque()
    try:
        while True:
            room = _TASKS_A_THREAD * thread_count(client) - len(running)
            for turn, (task, share) in islice(waiting, max(0, room)):
                running.append((client.compute(task, optimize_graph=False, priority=-turn), share))
            if not running:
                return
            future, share = running.popleft()
            yield future.result(), share
            future.release()
    except KilledWorker:
        raise FsdistError(
            "Every worker that took one task died, perhaps for lack of memory. Finished work is "
            "kept: give the workers more, and run the command again."
        ) from None
    except CancelledError:
        raise FsdistError("The connection to the scheduler was lost.") from None
    finally:
        for future, _ in running:
            future.release()
