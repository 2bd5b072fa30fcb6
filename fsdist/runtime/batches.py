"""Running batches so that no scan can stop the others."""

from collections.abc import Generator, Iterable
from concurrent.futures import CancelledError
from itertools import count, islice
from typing import TYPE_CHECKING

import dask

from fsdist.errors import FsdistError, ScanError
from fsdist.runtime.job import AnyItem, Graph
from fsdist.runtime.tasks import failed_row
from fsdist.store.arrays.packs import Row

if TYPE_CHECKING:
    from distributed import Client, Future


# Enough for every worker to have work waiting, and for an adaptive cluster to see demand.
_LEAST_IN_FLIGHT = 32

Results = Generator[tuple[list[AnyItem], list[Row]], None, None]


def run_here(batches: Iterable[list[AnyItem]], graph: Graph[AnyItem]) -> Results[AnyItem]:
    """Run the graphs in this process."""
    for batch in batches:
        result = graph(batch)
        yield batch, dask.get(result.dask, result.key)


def run_on_cluster(
    client: "Client", batches: Iterable[list[AnyItem]], graph: Graph[AnyItem]
) -> Results[AnyItem]:
    """Yield scans with their rows as they finish, a row for each.

    When workers die, dask gives up on all tasks that they held. Those scans are tried again
    one to a task, and then one at a time, so that only a scan that kills on its own is blamed.
    """
    suspects: list[AnyItem] = []
    yield from _round(client, batches, graph, suspects)
    singles, suspects = [[item] for item in suspects], []
    yield from _round(client, singles, graph, suspects)
    singles, guilty = [[item] for item in suspects], list[AnyItem]()
    yield from _round(client, singles, graph, guilty, in_flight=1)
    deadly = ScanError("every worker that took this scan died, perhaps for lack of memory.")
    if guilty:
        yield guilty, [failed_row(item.scan, deadly) for item in guilty]


def thread_count(client: "Client") -> int:
    """Return the threads that the cluster has or, for a job queue, may grow to."""
    running = client.scheduler_info(n_workers=0).get("total_threads", 1)
    return max(1, running, getattr(client.cluster, "most_threads", 0))


def _round(
    client: "Client",
    batches: Iterable[list[AnyItem]],
    graph: Graph[AnyItem],
    suspects: list[AnyItem],
    in_flight: int | None = None,
) -> Results[AnyItem]:
    from distributed import KilledWorker, as_completed

    waiting = iter(batches)
    turn = count()
    running: dict[Future, list[AnyItem]] = {}
    finished = as_completed(loop=client.loop)
    try:
        while True:
            room = in_flight or max(_LEAST_IN_FLIGHT, 3 * thread_count(client))
            for batch in islice(waiting, max(0, room - len(running))):
                # In order, or the slabs of many large volumes would pile up in memory at once.
                future = client.compute(graph(batch), optimize_graph=False, priority=-next(turn))
                running[future] = batch
                finished.add(future)
            if not running:
                return
            items: list[AnyItem] = []
            rows: list[Row] = []
            for future in finished.next_batch():
                batch = running.pop(future)
                try:
                    rows += future.result()
                except KilledWorker:
                    suspects += batch
                    continue
                except CancelledError:
                    raise FsdistError("The connection to the scheduler was lost.") from None
                except Exception as error:
                    rows += [failed_row(item.scan, error) for item in batch]
                finally:
                    future.release()
                items += batch
            yield items, rows
    finally:
        for future in running:
            future.release()
