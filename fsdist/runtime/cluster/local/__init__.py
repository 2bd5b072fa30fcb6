"""Worker processes on this machine, closed to its other users."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING

from fsdist.runtime.cluster.local.launcher import take_launcher

if TYPE_CHECKING:
    from distributed import Client

    from fsdist.runtime.cluster.config import Local


@contextmanager
def local_client(local: "Local", widest: int | None) -> Iterator["Client"]:
    """Yield a client of a new cluster. By default it has no more than `widest` workers."""
    with closing(take_launcher()) as launcher, ExitStack() as started:
        launcher.prepare()
        # Only now, so that this process and the launcher load dask side by side.
        from fsdist.runtime.cluster.local.cluster import started_client

        yield started.enter_context(started_client(local, widest, launcher))
