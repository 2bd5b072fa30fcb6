"""Reading chunks while earlier ones are being worked on."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import cache, partial
from itertools import islice

import numpy as np

from fsdist.store.arrays.shards import Shard, Span
from fsdist.store.folder import Store

# Above 32 MB the allocator asks the kernel for fresh pages at each read, which doubles its cost.
READ_BYTES = 24 * 2**20
_BYTES_AHEAD = 4 * READ_BYTES
_MOST_AHEAD = 16  # requests; more gain nothing on S3


def read_ahead(
    store: Store, chunks: Iterable[tuple[Shard, int]]
) -> Generator[Callable[[], np.ndarray], None, None]:
    """Yield, for each chunk in turn, a call that returns it or raises what went wrong."""

    def chunk(span: Span, content: Callable[[], memoryview], index: int) -> np.ndarray:
        return span.chunk(content(), index)

    spans = _spans(chunks)
    depth = max(1, min(_MOST_AHEAD, _BYTES_AHEAD // max((s.size for s in spans), default=1)))
    with closing((_from_disk if store.is_local else _from_network)(store, spans, depth)) as reads:
        for span, content in zip(spans, reads, strict=True):
            for index in span.chunks:
                yield partial(chunk, span, content, index)


def read_shards(store: Store, shards: Sequence[Shard]) -> Iterator[Iterator[np.ndarray]]:
    """Yield the chunks of each array in turn, reading ahead from one array into the next."""
    chunks = [(shard, index) for shard in shards for index in range(shard.chunk_count)]
    with closing(read_ahead(store, chunks)) as reads:
        for shard in shards:
            own = islice(reads, shard.chunk_count)
            yield (read() for read in own)
            for _ in own:  # what a failure left unread
                pass


def _spans(chunks: Iterable[tuple[Shard, int]]) -> list[Span]:
    spans: list[Span] = []
    for shard, index in chunks:
        last = spans[-1] if spans else None
        follows = last is not None and (last.shard, last.chunks.stop) == (shard, index)
        if last and follows and last.size + shard.chunk_bytes <= READ_BYTES:
            spans[-1] = Span(shard, range(last.chunks.start, index + 1))
        else:
            spans.append(Span(shard, range(index, index + 1)))
    return spans


def _from_disk(
    store: Store, spans: Sequence[Span], depth: int
) -> Generator[Callable[[], memoryview], None, None]:
    # The kernel reads ahead for us, so a worker needs no second core.
    announced = 1
    for position, span in enumerate(spans):
        for later in spans[announced : position + 1 + depth]:
            later.announce(store)
        announced = position + 1 + depth
        yield cache(partial(span.read, store))


def _from_network(
    store: Store, spans: Sequence[Span], depth: int
) -> Generator[Callable[[], memoryview], None, None]:
    with ThreadPoolExecutor(depth) as pool:
        started: deque[Future[memoryview]] = deque()
        for span in spans:
            started.append(pool.submit(span.read, store))
            if len(started) > depth:
                yield started.popleft().result
        while started:
            yield started.popleft().result
