"""Where an export may be written, and getting it there whole."""

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fsspec import AbstractFileSystem

from fsdist.errors import FsdistError
from fsdist.locations import UNFINISHED_SUFFIX, close_to_others, filesystem, is_local
from fsdist.store.folder import Store

Recogniser = Callable[[AbstractFileSystem, str], bool]


def require_replaceable(store: Store, url: str, is_export: Recogniser, as_folder: bool) -> None:
    """An export may replace an earlier one, but nothing else."""
    if os.path.dirname(url).startswith(store.url + "/"):
        raise FsdistError(f"{url} would lie among the store's own files. Name another place.")
    fs, path = filesystem(url)
    if not fs.exists(path):
        return
    is_folder = fs.isdir(path)
    if is_folder == as_folder:
        if not (fs.ls(path) if is_folder else fs.size(path)):
            return
        with suppress(OSError, ValueError, KeyError):
            if is_export(fs, path):
                return
    raise FsdistError(f"{url} exists and is not an earlier export. Remove it, or name another.")


@contextmanager
def staged(url: str) -> Iterator[Path]:
    """Yield a place on the disk to write to. Only what was written whole reaches `url`."""
    fs, path = filesystem(url)
    beside = os.path.dirname(path) if is_local(fs) else None
    if beside:
        os.makedirs(beside, exist_ok=True)
    with tempfile.TemporaryDirectory(UNFINISHED_SUFFIX, ".", beside) as folder:
        new = Path(folder, "new")
        yield new
        if not is_local(fs):
            _upload(new, url)
            return
        close_to_others(new)
        if os.path.isdir(path):
            os.rename(path, Path(folder, "old"))
        os.replace(new, path)


def _upload(new: Path, url: str) -> None:
    """File by file, since fsspec would take a * or [ in a name for a pattern."""
    fs, path = filesystem(url)
    if new.is_file():
        fs.put_file(str(new), path)
        return
    for earlier in fs.find(path):
        fs.rm_file(earlier)
    # The group's own files go last, so that half an export cannot be opened.
    for file in sorted(new.rglob("*"), key=lambda file: -len(file.parts)):
        if file.is_file():
            fs.put_file(str(file), f"{path}/{file.relative_to(new).as_posix()}")
