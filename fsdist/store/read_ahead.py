"""Reading chunks while earlier ones are being worked on."""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import islice

import numpy as np

from fsdist.store.folder import Store
from fsdist.store.shards import Shard, announce_read, read_chunk

_BYTES_AHEAD = 96 * 2**20
_MOST_AHEAD = 16


def read_ahead(
    store: Store, chunks: Sequence[tuple[Shard, int]]
) -> Generator[Callable[[], np.ndarray], None, None]:
    """Yield, for each chunk in turn, a call that returns it or raises what went wrong."""
    largest = max((shard.chunk_bytes for shard, _ in chunks), default=1)
    depth = max(1, min(_MOST_AHEAD, _BYTES_AHEAD // largest))
    yield from (_from_disk if store.is_local else _from_network)(store, chunks, depth)


def read_shards(store: Store, shards: Sequence[Shard]) -> Iterator[Iterator[np.ndarray]]:
    """Yield the chunks of each array in turn, reading ahead from one array into the next."""
    chunks = [(shard, index) for shard in shards for index in range(shard.chunk_count)]
    with closing(read_ahead(store, chunks)) as reads:
        for shard in shards:
            own = islice(reads, shard.chunk_count)
            yield (read() for read in own)
            for _ in own:  # what a failure left unread
                pass


def _from_disk(
    store: Store, chunks: Sequence[tuple[Shard, int]], depth: int
) -> Iterator[Callable[[], np.ndarray]]:
    # The kernel reads ahead for us, so a worker needs no second core.
    announced = 1
    for position, chunk in enumerate(chunks):
        for later in chunks[announced : position + 1 + depth]:
            announce_read(store, *later)
        announced = position + 1 + depth
        yield partial(read_chunk, store, *chunk)


def _from_network(
    store: Store, chunks: Sequence[tuple[Shard, int]], depth: int
) -> Iterator[Callable[[], np.ndarray]]:
    with ThreadPoolExecutor(depth) as pool:
        started: deque[Future[np.ndarray]] = deque()
        for chunk in chunks:
            started.append(pool.submit(read_chunk, store, *chunk))
            if len(started) > depth:
                yield started.popleft().result
        while started:
            yield started.popleft().result
