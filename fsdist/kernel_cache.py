"""Where compiled kernels are kept, and the notice that a command gives while they compile.

Loading a kernel runs its code. So the folder must be one that no other user can write to, or
swap for one of their own.
"""

import os
import stat
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

# In the environment, so that a command's workers inherit it.
_COMMAND = "FSDIST_COMMAND_ID"
_NOTICE = "Compiling for this machine. This takes some seconds, once after an install."
_OTHERS_WRITE = stat.S_IWGRP | stat.S_IWOTH


@cache
def cache_folder() -> Path | None:
    """Return the first folder that is private and writable, or None if there is none."""
    for candidate in _candidates():
        with suppress(OSError):
            candidate.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder = candidate.parent.resolve() / candidate.name
            if all(map(_keeps_its_entries, folder.parents)):
                folder.mkdir(mode=0o700, exist_ok=True)
                if _is_private(folder):
                    tempfile.TemporaryFile(dir=folder).close()
                    return folder
    return None


def announce_compiling() -> None:
    """Have this process or its workers say so, once, if a kernel has to be compiled."""
    os.environ[_COMMAND] = uuid.uuid4().hex


def give_notice() -> None:
    """Say that kernels are compiling, unless a process of this command has said so."""
    command, folder = os.environ.pop(_COMMAND, None), cache_folder()
    if command and folder:
        last = folder / "last-notice"
        with suppress(OSError):
            if not last.exists() or last.read_text() != command:
                last.write_text(command)
                # On a terminal it takes the place of the progress bar, which moves a line down.
                print("\r" * sys.stderr.isatty() + _NOTICE, file=sys.stderr, flush=True)


def _candidates() -> Iterator[Path]:
    name = "fsdist-kernels" if sys.platform == "win32" else f"fsdist-kernels-{os.getuid()}"
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen, name)
    if sys.platform == "win32":
        # Modes say nothing there of who may write. This folder is the user's own by design.
        if own := os.environ.get("LOCALAPPDATA"):
            yield Path(own, name)
    else:
        yield Path(__file__).parent / "__pycache__" / name
        if (own := os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))[0] == "/":
            yield Path(own, name)
        with suppress(FileNotFoundError):
            yield Path(tempfile.gettempdir(), name)


def _is_private(folder: Path) -> bool:
    if sys.platform == "win32":
        return True
    found = folder.lstat()
    is_closed = not found.st_mode & (stat.S_IRWXG | stat.S_IRWXO)
    return stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid() and is_closed


def _keeps_its_entries(folder: Path) -> bool:
    """Whether only this user and root can rename what this user puts in `folder`."""
    if sys.platform == "win32":
        return True
    found = folder.stat()
    is_guarded = not found.st_mode & _OTHERS_WRITE or bool(found.st_mode & stat.S_ISVTX)
    return found.st_uid in (0, os.getuid()) and is_guarded
