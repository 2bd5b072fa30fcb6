"""The description of a job, and how it is cut into batches."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import pandas as pd
from dask.delayed import Delayed

_BATCHES_PER_THREAD = 4


class Item(Protocol):
    """One scan, as a job needs to see it."""

    @property
    def scan(self) -> str: ...

    @property
    def size(self) -> int: ...


AnyItem = TypeVar("AnyItem", bound=Item)
Graph = Callable[[list[AnyItem]], Delayed]


@dataclass
class Job(Generic[AnyItem]):
    """What is left to do in one step, and how to do it."""

    step: str
    items: Callable[[], Iterable[AnyItem]]
    count: int
    graph: Graph[AnyItem]
    """Makes the graph whose result is a row for each scan of a batch."""
    record: Callable[[pd.DataFrame], None]
    memory: Callable[[AnyItem], int]
    """The bytes that a worker needs for one scan."""
    batch_scans: int
    batch_bytes: int
    alone_above: float = math.inf
    """A larger scan is a batch of its own."""
    may_run_here: bool = False
    """Whether the job is so small and safe that starting a cluster is not worth it."""
    widest: int | None = None
    """The most tasks that could run at once, if known. No more workers are started."""

    def batches(self, threads: int) -> Iterator[list[AnyItem]]:
        """Make batches long enough to hide dask's overhead, and short enough to end together."""
        length = min(self.batch_scans, math.ceil(self.count / (_BATCHES_PER_THREAD * threads)))
        batch: list[AnyItem] = []
        size = 0
        for item in self.items():
            if item.size > self.alone_above:
                yield [item]
                continue
            batch.append(item)
            size += item.size
            if len(batch) >= length or size >= self.batch_bytes:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch
