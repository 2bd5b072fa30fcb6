"""Files in a folder or on S3, behind one set of calls."""

import errno
import mimetypes
import os
import socket
import stat
import sys
import uuid
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import BinaryIO

from fsspec import AbstractFileSystem
from fsspec.core import split_protocol, url_to_fs
from fsspec.implementations.local import LocalFileSystem

from fsdist.errors import FsdistError

Location = str | os.PathLike[str]

UNFINISHED_SUFFIX = ".unfinished"
HOST = f"{zlib.crc32(socket.gethostname().encode()):08x}"

# Fingerprints are personal data, so whatever fsdist writes is closed to users outside the group.
_FILE_MODE, _FOLDER_MODE = 0o660, 0o770

_S3_OPTIONS = {
    # Other runs write to the same store, so a remembered listing would be wrong.
    "use_listings_cache": False,
    # With more, s3fs sends a HEAD before each GET.
    "max_concurrency": 1,
    "default_block_size": 32 * 2**20,
    "fixed_upload_size": True,  # Cloudflare R2 refuses parts of unequal size
}
_S3_CONNECTIONS = 32  # for the reads ahead, and as many writes
_S3_ATTEMPTS = 10  # botocore's three do not outlast a burst of 503s, and s3fs retries no HEAD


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
        attempts = int(os.environ.get("AWS_MAX_ATTEMPTS", _S3_ATTEMPTS))
        config = {
            "max_pool_connections": _S3_CONNECTIONS,
            "retries": {"total_max_attempts": attempts},
        }
        try:
            fs, _ = url_to_fs("s3://", config_kwargs=config, **_S3_OPTIONS)
        except ImportError:
            raise FsdistError(f'{url} needs the extra "s3": pip install ".[s3]"') from None
        return fs, rest.rstrip("/")
    if protocol in (None, "file"):
        return LocalFileSystem(), os.path.abspath(os.path.expanduser(rest)).replace(os.sep, "/")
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
    if is_local(fs):
        with writing(location, scratch) as file:
            file.write(content)
    else:
        # Without a type, a browser would download a report instead of showing it.
        kind = mimetypes.guess_type(path)[0] or "application/octet-stream"
        fs.pipe_file(path, bytes(content), ContentType=kind)


@contextmanager
def writing(location: Location, scratch: str | None = None) -> Iterator[BinaryIO]:
    """Stream into a file as `write_file` does, replacing any earlier one.

    On a disk the file grows in the folder `scratch`, by default the one that it will lie in,
    under a name that says which process writes it.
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
    make_folder(scratch or folder)
    name = f".{HOST}-{os.getpid()}-{uuid.uuid4().hex}{UNFINISHED_SUFFIX}"
    unfinished = os.path.join(scratch or folder, name)
    try:
        with open(unfinished, "w+b", opener=partial(os.open, mode=_FILE_MODE)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        make_folder(folder)
        os.replace(unfinished, path)
        _sync_folder(folder)
    finally:
        with suppress(FileNotFoundError):
            os.remove(unfinished)


def make_folder(path: str) -> None:
    """Make a folder on a disk, and those above it, so that they outlast a power cut."""
    parent = os.path.dirname(path)
    if parent != path and not os.path.isdir(path):
        make_folder(parent)
        os.makedirs(path, _FOLDER_MODE, exist_ok=True)
        _sync_folder(parent)


def close_to_others(path: str | os.PathLike[str]) -> None:
    """Take all rights from users outside the group, if the file or folder is ours to change."""
    with suppress(PermissionError, FileNotFoundError):
        if (mode := os.stat(path).st_mode) & stat.S_IRWXO:
            os.chmod(path, stat.S_IMODE(mode) & ~stat.S_IRWXO)


def is_read_only(error: BaseException) -> bool:
    return isinstance(error, PermissionError) or getattr(error, "errno", None) == errno.EROFS


def _sync_folder(path: str) -> None:
    if sys.platform != "win32":  # which cannot open a folder, and logs each rename itself
        with suppress(OSError), ExitStack() as opened:  # some network file systems refuse
            folder = os.open(path, os.O_RDONLY)
            opened.callback(os.close, folder)
            os.fsync(folder)
