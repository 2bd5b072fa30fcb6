"""The files below a source, folder by folder, with each folder after those inside it."""

import os
import stat
from collections.abc import Iterator
from typing import Any, NamedTuple

from fsspec import AbstractFileSystem

from fsdist.locations import is_local
from fsdist.readers.limits import MAX_FOLDER_DEPTH

STORE_MARKER = "fsdist.json"

_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}


class File(NamedTuple):
    """`version` is the time of the last change, or on S3 the ETag."""

    name: str
    size: int
    version: int | str
    problem: str | None = None


class Folder(NamedTuple):
    """`path` lies below the source and ends in a slash; the source's own is empty."""

    path: str
    files: list[File]
    problem: str | None = None
    passed_over: bool = False


def walk(fs: AbstractFileSystem, root: str) -> Iterator[Folder]:
    if is_local(fs):
        return _walk_local(root, "", (os.path.realpath(root),), set(), below_link=False)
    return _walk_s3(fs, root)


def files_in(fs: AbstractFileSystem, path: str) -> list[File]:
    """List the files of one folder."""
    if is_local(fs):
        return _scan_local(path)[0]
    return [file for file in _s3_objects(fs, path, Delimiter="/") if file.name]


def single_file(fs: AbstractFileSystem, path: str) -> File | None:
    """Describe `path` as `walk` would, if it is a file."""
    if not fs.isfile(path):
        return None
    name = path.rpartition("/")[2]
    if is_local(fs):
        status = os.stat(path)
        return File(name, status.st_size, status.st_mtime_ns)
    details = fs.info(path)
    return File(name, details["size"], details["ETag"])


def _is_system_folder(name: str) -> bool:
    return name.startswith(".") or name in _SYSTEM_FOLDERS


def _is_store(files: list[File]) -> bool:
    return any(file.name == STORE_MARKER for file in files)


def _walk_local(
    root: str, path: str, real_paths: tuple[str, ...], followed: set[str], below_link: bool
) -> Iterator[Folder]:
    """`real_paths` are those of this folder and the ones above it, with links resolved."""
    if len(real_paths) > MAX_FOLDER_DEPTH:
        yield Folder(path, [], f"folders nest deeper than the limit of {MAX_FOLDER_DEPTH}.")
        return
    try:
        files, folders = _scan_local(f"{root}/{path}")
    except OSError as error:
        yield Folder(path, [], f"the folder cannot be read: {error.strerror}.")
        return
    if _is_store(files):
        yield Folder(path, [], passed_over=True)
        return
    for name, is_link in sorted(folders):
        inner, real = f"{path}{name}/", os.path.join(real_paths[-1], name)
        leads_back = False
        if is_link:
            real = os.path.realpath(real)
            inside = os.path.join(real, "")
            # Folders that link to each other would otherwise be walked in every order.
            leads_back = (below_link and real in followed) or any(
                f"{above}/".startswith(inside) for above in real_paths
            )
            followed.add(real)
        if leads_back or _is_system_folder(name):
            yield Folder(inner, [], passed_over=True)
        else:
            yield from _walk_local(
                root, inner, (*real_paths, real), followed, below_link or is_link
            )
    yield Folder(path, files)


def _scan_local(path: str) -> tuple[list[File], list[tuple[str, bool]]]:
    """Return a folder's files, and for each folder in it its name and whether it is a link."""
    files, folders = [], []
    with os.scandir(path) as entries:
        for entry in entries:
            try:
                status = entry.stat()
            except OSError as error:
                cause = "a link that leads nowhere" if entry.is_symlink() else error.strerror
                files.append(File(entry.name, 0, 0, f"cannot be read: {cause}."))
                continue
            if stat.S_ISREG(status.st_mode):
                files.append(File(entry.name, status.st_size, status.st_mtime_ns))
            elif stat.S_ISDIR(status.st_mode):
                folders.append((entry.name, entry.is_symlink()))
            else:
                files.append(File(entry.name, 0, 0, "is not a regular file."))
    return files, folders


def _walk_s3(fs: AbstractFileSystem, root: str) -> Iterator[Folder]:
    """Cut one flat listing into folders. Keys come sorted, so those of a folder are together."""
    unfinished = [Folder("", [])]
    for file in _s3_objects(fs, root):
        while not file.name.startswith(unfinished[-1].path):
            yield _finished(unfinished.pop())
        *folders, name = file.name[len(unfinished[-1].path) :].split("/")
        for folder in folders:
            path = f"{unfinished[-1].path}{folder}/"
            unfinished.append(Folder(path, [], passed_over=_is_system_folder(folder)))
        if name:  # consoles mark a folder with an empty object whose key ends in a slash
            unfinished[-1].files.append(File(name, file.size, file.version))
    yield from map(_finished, reversed(unfinished))


def _finished(folder: Folder) -> Folder:
    return folder._replace(passed_over=True) if _is_store(folder.files) else folder


def _s3_objects(fs: AbstractFileSystem, root: str, **request: Any) -> Iterator[File]:
    """List page by page, since s3fs would hold every key of the bucket at once."""
    bucket, _, key = root.partition("/")
    prefix = f"{key}/" if key else ""
    while True:
        page = fs.call_s3("list_objects_v2", Bucket=bucket, Prefix=prefix, **request)
        for entry in page.get("Contents", ()):
            yield File(entry["Key"][len(prefix) :], entry["Size"], entry["ETag"])
        if not page.get("IsTruncated"):
            return
        request["ContinuationToken"] = page["NextContinuationToken"]
