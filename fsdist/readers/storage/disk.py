"""Files on a disk."""

import os
import stat
from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO

from fsdist.readers.limits import MAX_FOLDER_DEPTH
from fsdist.readers.storage.base import File, Folder, Storage, is_store, is_system_folder


class Disk(Storage):
    def file(self, url: str) -> File | None:
        if not os.path.isfile(url):
            return None
        status = os.stat(url)
        return _described(os.path.basename(url), status, status.st_ino)

    def files_in(self, url: str) -> list[File]:
        return _scan(url)[0]

    def walk(self, url: str, most: int | None = None) -> Iterator[Folder]:
        return _Walk(url, most).below("", (os.path.realpath(url),), below_link=False)

    def open(self, url: str, size: int, *, in_parts: bool = False) -> BinaryIO:
        return open(url, "rb")

    def read(self, url: str, size: int) -> bytes:
        with open(url, "rb", buffering=0) as file:
            return file.read()


class _Walk:
    def __init__(self, root: str, most: int | None) -> None:
        self._root, self._most, self._seen = root, most, 0
        self._followed: set[str] = set()

    def below(self, path: str, real_paths: tuple[str, ...], below_link: bool) -> Iterator[Folder]:
        """`real_paths` are those of this folder and the ones above it, with links resolved."""
        if len(real_paths) > MAX_FOLDER_DEPTH:
            yield Folder(path, [], f"folders nest deeper than the limit of {MAX_FOLDER_DEPTH}.")
            return
        try:
            files, folders = _scan(self._root + path, self._most)
        except OSError as error:
            yield Folder(path, [], f"the folder cannot be read: {error.strerror}.")
            return
        if is_store(files):
            yield Folder(path, [], passed_over=True)
            return
        self._seen += len(files) + 1
        for name, is_link in sorted(folders):
            inner, real = f"{path}{name}/", os.path.join(real_paths[-1], name)
            leads_back = False
            if is_link:
                real = os.path.realpath(real)
                inside = os.path.join(real, "")
                # Folders that link to each other would otherwise be walked in every order.
                leads_back = (below_link and real in self._followed) or any(
                    os.path.join(above, "").startswith(inside) for above in real_paths
                )
                self._followed.add(real)
            if leads_back or is_system_folder(name):
                yield Folder(inner, [], passed_over=True)
            else:
                yield from self.below(inner, (*real_paths, real), below_link or is_link)
            if self._most and self._seen > self._most:
                break
        yield Folder(path, files)


def _scan(path: str, most: int | None = None) -> tuple[list[File], list[tuple[str, bool]]]:
    """Return a folder's files, and for each folder in it its name and whether it is a link."""
    files, folders = [], []
    with os.scandir(path) as entries:
        for entry in islice(entries, most):
            try:
                status = entry.stat()
            except OSError as error:
                cause = "a link that leads nowhere" if entry.is_symlink() else error.strerror
                files.append(File(entry.name, 0, "", f"cannot be read: {cause}."))
                continue
            if stat.S_ISREG(status.st_mode):
                # On Windows an entry's status lacks the inode.
                files.append(_described(entry.name, status, status.st_ino or entry.inode()))
            elif stat.S_ISDIR(status.st_mode):
                folders.append((entry.name, entry.is_symlink()))
            else:
                files.append(File(entry.name, 0, "", "is not a regular file."))
    return files, folders


def _described(name: str, status: os.stat_result, inode: int) -> File:
    """The inode tells files of one size and time apart, as unpacking an archive leaves them."""
    return File(name, status.st_size, f"{status.st_mtime_ns}-{inode}")
