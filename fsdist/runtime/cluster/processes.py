"""How local workers are started: without the user's script, and deaf to Ctrl-C."""

import gc
import multiprocessing.context
import multiprocessing.resource_tracker
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from loky.backend import resource_tracker
from loky.backend.context import LokyContext
from loky.backend.process import LokyProcess

START_METHOD = "fsdist"


class _WorkerProcess(LokyProcess):
    """Unlike spawn, loky does not run the user's script again in the new process."""

    def start(self) -> None:
        for tracker in (resource_tracker, multiprocessing.resource_tracker):
            tracker.ensure_running()  # now, since starting one unblocks signals
        # Ctrl-C reaches the whole process group, but it is for the driver to wind the run down.
        # The worker inherits the mask of this thread, which dask keeps for this one process.
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        super().start()

    def run(self) -> None:
        try:
            super().run()
        finally:
            gc.freeze()  # the driver waits for this process, which need not collect its garbage

    def kill(self) -> None:
        """Dask kills a worker that is slow to stop, which loky cannot."""
        with suppress(ProcessLookupError):
            os.kill(self.pid, signal.SIGKILL)


class _WorkerContext(LokyContext):
    Process = _WorkerProcess


# Dask takes a start method only by its name.
multiprocessing.context._concrete_contexts[START_METHOD] = _WorkerContext()  # type: ignore[attr-defined]


@contextmanager
def ctrl_c_held_back() -> Iterator[None]:
    """Let a block finish before Ctrl-C takes effect. A cluster cannot stop while half started."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    pressed = threading.Event()
    earlier = signal.signal(signal.SIGINT, lambda *_: pressed.set())
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, earlier)
    if pressed.is_set():
        signal.raise_signal(signal.SIGINT)
