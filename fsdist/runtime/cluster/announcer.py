"""What a scheduler or worker has installed.

This file is sent to them as text. They may lack fsdist, and bytecode would crash another Python.
"""

import sys

from distributed import Worker, WorkerPlugin

TOPIC = "fsdist-version"


def installed() -> str:
    try:
        import fsdist
    except ImportError:
        return "no fsdist"
    version = getattr(fsdist, "__version__", "of unknown version")
    return f"fsdist {version} on Python {sys.version_info.major}.{sys.version_info.minor}"


class Announcer(WorkerPlugin):
    """Has each worker speak up as it joins: without fsdist, its first task would end it."""

    async def setup(self, worker: Worker) -> None:
        await worker.scheduler.log_event(topic=TOPIC, msg={worker.address: installed()})
