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
            if _is_in_safe_place(folder):
                folder.mkdir(mode=0o700, exist_ok=True)
                if _is_private(folder):
                    tempfile.TemporaryFile(dir=folder).close()
                    return folder
    return None


def announce_compiling() -> None:
    """Have this process or its workers say so, once, if a kernel has to be compiled."""
    os.environ[_COMMAND] = uuid.uuid4().hex


def is_in_command() -> bool:
    return _COMMAND in os.environ


def give_notice() -> None:
    """Say that kernels are compiling, unless a process of this command has said so."""
    command, folder = os.environ.get(_COMMAND), cache_folder()
    if command and folder:
        last = folder / "last-notice"
        with suppress(OSError):
            if not last.exists() or last.read_bytes() != command.encode():
                last.write_bytes(command.encode())
                # On a terminal it takes the place of the progress bar, which moves a line down.
                print("\r" * sys.stderr.isatty() + _NOTICE, file=sys.stderr, flush=True)


def _candidates() -> Iterator[Path]:
    name = f"fsdist-kernels-{_user() or 0}"
    # On Windows the package's folder comes later, as its paths could pass 260 characters.
    for variable in ("NUMBA_CACHE_DIR", "LOCALAPPDATA"):
        if chosen := os.environ.get(variable):
            yield Path(chosen, name)
    yield Path(__file__).parent / "__pycache__" / name
    own = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))
    if own.is_absolute():
        yield own / name
    with suppress(FileNotFoundError):
        yield Path(tempfile.gettempdir(), name)


def _user() -> int | None:
    return os.getuid() if hasattr(os, "getuid") else None


def _is_in_safe_place(folder: Path) -> bool:
    """Whether nobody but this user and root could put another folder in its place."""
    if _user() is None:  # Windows has no such modes, but closes each user's profile to the others.
        return folder.is_relative_to(os.path.realpath(os.path.expanduser("~")))
    return all(
        above.st_uid in (0, _user())
        and (not above.st_mode & _OTHERS_WRITE or above.st_mode & stat.S_ISVTX)
        for above in map(os.stat, folder.parents)
    )


def _is_private(folder: Path) -> bool:
    found = folder.lstat()
    is_own = found.st_uid == _user() and not found.st_mode & (stat.S_IRWXG | stat.S_IRWXO)
    return stat.S_ISDIR(found.st_mode) and (is_own or _user() is None)
