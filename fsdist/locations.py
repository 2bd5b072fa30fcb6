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
    "default_block_size": 16 * 2**20,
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


def write_file(location: Location, content: bytes | memoryview) -> None:
    """Write a file that appears whole or not at all."""
    fs, path = filesystem(location)
    if is_local(fs):
        with writing(location) as file:
            file.write(content)
    else:
        fs.pipe_file(path, bytes(content))


@contextmanager
def writing(location: Location) -> Iterator[BinaryIO]:
    """Stream into a file that appears whole or not at all, replacing any earlier one."""
    fs, path = filesystem(location)
    if not is_local(fs):
        upload = fs.open(path, "wb")
        try:
            yield upload
        except BaseException:
            upload.discard()
            upload.closed = True  # or the garbage collector would complete the upload
            raise
        upload.close()
        return
    os.makedirs(os.path.dirname(path), exist_ok=True)
    unfinished = f"{path}.{uuid.uuid4().hex[:8]}{UNFINISHED_SUFFIX}"
    try:
        with open(unfinished, "wb") as file:
            yield file
        os.replace(unfinished, path)
    finally:
        with suppress(FileNotFoundError):
            os.remove(unfinished)
