"""Files in a folder or on S3, behind one set of calls."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from fsspec import AbstractFileSystem
from fsspec.core import split_protocol, url_to_fs
from fsspec.implementations.local import LocalFileSystem

from fsdist.errors import FsdistError

Location = str | os.PathLike[str]

UNFINISHED_SUFFIX = ".unfinished"

_S3_OPTIONS = {
    # Other runs write to the same store, so a remembered listing would be wrong.
    "use_listings_cache": False,
    # With more, s3fs sends a HEAD before each GET.
    "max_concurrency": 1,
    "default_block_size": 32 * 2**20,
    "config_kwargs": {"max_pool_connections": 32},
}


def filesystem(location: Location) -> tuple[AbstractFileSystem, str]:
    """Return the file system that holds `location`, and the absolute path within it."""
    url = os.fspath(location)
    protocol, rest = split_protocol(url)
    if protocol == "s3":
        if "@" in rest.partition("/")[0]:
            raise FsdistError(
                "An s3:// URL must not hold keys. Set AWS_ACCESS_KEY_ID and "
                "AWS_SECRET_ACCESS_KEY, or AWS_PROFILE."
            )
        if {"", ".", ".."} & set(rest.rstrip("/").split("/")):
            raise FsdistError(f"{url} has an empty, . or .. part. Write it as s3://bucket/prefix.")
        fs, _ = url_to_fs("s3://", **_S3_OPTIONS)
        return fs, rest.rstrip("/")
    if protocol in (None, "file"):
        return LocalFileSystem(), os.path.abspath(os.path.expanduser(rest))
    raise FsdistError(f"{protocol}:// is not supported. Give a path or an s3:// URL.")


def is_local(fs: AbstractFileSystem) -> bool:
    return isinstance(fs, LocalFileSystem)


def absolute(location: Location) -> str:
    """Spell `location` so that it means the same on every worker."""
    fs, path = filesystem(location)
    return path if is_local(fs) else f"s3://{path}"


def read_file(location: Location) -> bytes:
    """Read a whole file that the user named."""
    fs, path = filesystem(location)
    try:
        return fs.cat_file(path)
    except FileNotFoundError:
        raise FsdistError(f"{location}: no such file.") from None
    except IsADirectoryError:
        raise FsdistError(f"{location} is a folder, but a file is needed.") from None


def write_file(location: Location, content: bytes | memoryview, scratch: str | None = None) -> None:
    """Write a file that appears whole or not at all, and outlasts a power cut."""
    fs, path = filesystem(location)
    if not is_local(fs):
        fs.pipe_file(path, bytes(content))
        return
    with writing(location, scratch) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def writing(location: Location, scratch: str | None = None) -> Iterator[BinaryIO]:
    """Stream into a file that appears whole or not at all, replacing any earlier one.

    On a disk the file grows in the folder `scratch`, by default the one that it will lie in.
    """
    fs, path = filesystem(location)
    if not is_local(fs):
        upload = fs.open(path, "wb")
        try:
            yield upload
        except BaseException:
            upload.closed = True  # or the garbage collector would complete the upload
            with suppress(Exception):  # the error that got us here is the one to report
                upload.discard()
            raise
        upload.close()
        return
    folder = os.path.dirname(path)
    os.makedirs(scratch or folder, exist_ok=True)
    unfinished = os.path.join(scratch or folder, f".{uuid.uuid4().hex}{UNFINISHED_SUFFIX}")
    try:
        with open(unfinished, "wb") as file:
            yield file
        os.makedirs(folder, exist_ok=True)
        os.replace(unfinished, path)
    finally:
        with suppress(FileNotFoundError):
            os.remove(unfinished)
