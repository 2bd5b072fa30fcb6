"""A check that runs beside a job, and stops it when the cluster can no longer finish it."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import cast

from distributed import Client
from tornado.platform.asyncio import BaseAsyncIOLoop


@contextmanager
def watched(client: Client, check: Callable[[], Awaitable[None]], seconds: float) -> Iterator[None]:
    """Await `check()` in the client's loop every `seconds`.

    If it raises, the client is closed, which wakes whoever waits for a result, and leaving the
    block raises that error.
    """
    stop = asyncio.Event()

    async def watch() -> None:
        try:
            while not stop.is_set():
                await check()
                with suppress(TimeoutError):
                    await asyncio.wait_for(stop.wait(), seconds)
        except Exception:
            if client.status == "running":  # If not, the job will say that the scheduler is gone.
                await client.close()
                raise

    loop = cast(BaseAsyncIOLoop, client.loop).asyncio_loop
    watching = asyncio.run_coroutine_threadsafe(watch(), loop)
    try:
        yield
    finally:
        # It is not cancelled, since a job submitted half way could not be found again.
        loop.call_soon_threadsafe(stop.set)
        watching.result()
