"""What every kind of storage offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import BinaryIO, NamedTuple

STORE_MARKER = "fsdist.json"

_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}


class File(NamedTuple):
    """`version` changes when the file does, or when another takes its name."""

    name: str
    size: int
    version: str
    problem: str | None = None


class Folder(NamedTuple):
    """`path` lies below the source and ends in a slash; the source's own is empty."""

    path: str
    files: list[File]
    problem: str | None = None
    passed_over: bool = False


class Storage(ABC):
    """Files by their URLs. The URL of a folder ends in a slash."""

    remote = False
    """Whether each read is a round trip, so that reads should be few, and overlap."""
    seeks = True
    """Whether the middle of a file can be read without what comes before it."""

    @abstractmethod
    def file(self, url: str) -> File | None:
        """Describe the file at `url` as a listing would, if there is one."""

    @abstractmethod
    def files_in(self, url: str) -> list[File]:
        """List the files of one folder."""

    @abstractmethod
    def walk(self, url: str, most: int | None = None) -> Iterator[Folder]:
        """Yield each folder after those inside it, up to about the `most` files."""

    @abstractmethod
    def open(self, url: str, size: int, *, in_parts: bool = False) -> BinaryIO:
        """Open a file for reading and seeking. With `in_parts`, only a little will be read."""

    def read(self, url: str, size: int) -> bytes:
        with self.open(url, size) as file:
            return file.read()


class UnsortedKeys(Exception):
    """A flat listing came back to a folder that it had left."""


def is_system_folder(name: str) -> bool:
    return name.startswith(".") or name in _SYSTEM_FOLDERS


def is_store(files: list[File]) -> bool:
    return any(file.name == STORE_MARKER for file in files)


def in_folders(files: Iterable[File]) -> Iterator[Folder]:
    """Cut a flat listing, in which names are paths and each folder's are together, into folders."""
    unfinished, seen = [Folder("", [])], set()
    for file in files:
        while not file.name.startswith(unfinished[-1].path):
            yield _finished(unfinished.pop())
        *folders, name = file.name[len(unfinished[-1].path) :].split("/")
        for folder in folders:
            path = f"{unfinished[-1].path}{folder}/"
            if path in seen:
                raise UnsortedKeys
            seen.add(path)
            unfinished.append(Folder(path, [], passed_over=is_system_folder(folder)))
        if name:  # consoles mark a folder with an empty object whose key ends in a slash
            unfinished[-1].files.append(file._replace(name=name))
    yield from map(_finished, reversed(unfinished))


def _finished(folder: Folder) -> Folder:
    return folder._replace(passed_over=True) if is_store(folder.files) else folder
