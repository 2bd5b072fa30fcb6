"""The driver's hold on the process that starts local workers. It imports nothing slow."""

import atexit
import json
import os
import subprocess
import sys
from contextlib import suppress
from typing import Any

from fsdist.runtime.cluster.settings import WORKER_VARIABLES

# Ctrl-C reaches the whole process group, but it is for the driver to wind the run down.
_PROGRAM = """
import signal
signal.signal(signal.SIGINT, signal.SIG_IGN)
from fsdist.runtime.cluster.local.supervisor import main
main()
"""
_STOP_SECONDS = 10

_started_early: list["Launcher"] = []


class Launcher:
    """A new Python that runs `supervisor.main`, and so never the user's script again."""

    def __init__(self) -> None:
        self._surroundings = _surroundings()
        variables = {name: str(value) for name, value in WORKER_VARIABLES.items()} | os.environ
        variables["PYTHONPATH"] = os.pathsep.join(_search_path())
        # Windows hands on no ignored signal, but a new process group there is deaf to Ctrl-C.
        flags = 0
        if sys.platform == "win32":
            flags = subprocess.CREATE_NEW_PROCESS_GROUP
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM, str(os.getpid())],
            stdin=subprocess.PIPE,
            env=variables,
            creationflags=flags,
        )

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None

    @property
    def is_outdated(self) -> bool:
        """Whether the driver's variables or folder have changed, which workers must share."""
        return self._surroundings != _surroundings()

    def prepare(self) -> None:
        """Have it import the parts of fsdist that the driver has, which are those of the job."""
        modules = [name for name in list(sys.modules) if name.startswith("fsdist.jobs.")]
        self._send({"path": _search_path(), "modules": modules})

    def start_workers(self, count: int, **worker: Any) -> None:
        """Have it keep `count` workers running. `worker` are the arguments of `run_worker`."""
        self._send({"count": count, "worker": worker})

    def close(self) -> None:
        """End the process and its workers at once."""
        self._process.terminate()
        try:
            self._process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        with suppress(OSError):
            self._process.stdin.close()  # type: ignore[union-attr]

    def _send(self, message: dict[str, Any]) -> None:
        # A pipe, since the command line would show the keys to the machine's other users.
        assert self._process.stdin
        with suppress(OSError):  # It has ended, which the wait for its workers reports.
            self._process.stdin.write(json.dumps(message).encode() + b"\n")
            self._process.stdin.flush()


def start_early() -> None:
    """Let the workers' libraries load on another core while a command loads its own."""
    if not _started_early and (os.cpu_count() or 1) > 1:
        _started_early.append(Launcher())
        atexit.register(_started_early[0].close)


def take_launcher() -> Launcher:
    """Return the launcher that was started early, or else a new one."""
    if _started_early:
        launcher = _started_early.pop()
        if not launcher.is_outdated:
            return launcher
        launcher.close()
    return Launcher()


def _surroundings() -> tuple[dict[str, str], str]:
    return dict(os.environ), os.getcwd()


def _search_path() -> list[str]:
    return [os.path.abspath(entry) for entry in sys.path]
