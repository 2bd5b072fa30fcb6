"""Opening and fetching users' files, and blaming them for their faults."""

import io
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import BinaryIO

from fsdist.errors import ScanError
from fsdist.locations import filesystem
from fsdist.readers.limits import MAX_IMAGE_FILE_BYTES, MIB

_AHEAD_FILES = 32
_AHEAD_BYTES = 64 * MIB
_ONE_REQUEST_BYTES = 64 * MIB
_S3_BLOCK_BYTES = 16 * MIB
_S3_CLIENT_PACKAGES = {"botocore", "aiobotocore", "aiohttp"}


def readable(text: str) -> str:
    """Spell out the bytes of a file name that are not UTF-8, which nothing else could store."""
    if text.isascii():
        return text
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")


def is_remote(url: str) -> bool:
    return url.startswith("s3://")


@contextmanager
def blaming(url: str) -> Iterator[None]:
    """Turn whatever a decoder raises into a ScanError that names the file.

    Faults of the network pass as they are, since they say nothing of the scan.
    """
    try:
        yield
    except Exception as error:
        if fault := _network_fault(error):
            raise fault from fault.__cause__
        name = "" if url.endswith("/") else url.rpartition("/")[2] + ": "
        raise ScanError(readable(name + _cause(error))) from error


def _network_fault(error: BaseException | None) -> BaseException | None:
    """Find the S3 client's error, which a decoder may have wrapped in one of its own."""
    if error is None or isinstance(error, FileNotFoundError | PermissionError):
        return None
    package = type(error).__module__.partition(".")[0]
    if isinstance(error, ConnectionError | TimeoutError) or package in _S3_CLIENT_PACKAGES:
        return error
    inner = _network_fault(error.__cause__ or error.__context__)
    return error if inner and isinstance(error, OSError) and error.errno else inner


def _cause(error: Exception) -> str:
    if isinstance(error, ScanError):
        return str(error)
    if isinstance(error, FileNotFoundError):
        return "the file is gone. Ingest again."
    if isinstance(error, PermissionError):
        return "there is no permission to read it."
    detail = " ".join(str(error).split())[:200] or type(error).__name__
    return f"it is damaged, cut short or not what its name says ({detail}). Copy it in again."


def open_file(url: str, size: int, *, only_header: bool = False) -> BinaryIO:
    """Open a file of about `size` bytes for reading and seeking."""
    _check_not_empty(size)
    if not is_remote(url):
        return open(url, "rb")
    fs, path = filesystem(url)
    if only_header:
        return fs.open(path, "rb", block_size=MIB // 16)
    if size <= _ONE_REQUEST_BYTES:
        return io.BytesIO(fs.cat_file(path))
    return fs.open(
        path,
        "rb",
        block_size=_S3_BLOCK_BYTES,
        cache_type="blockcache",
        cache_options={"maxblocks": 4},
    )


def fetch_images(files: Iterable[tuple[str, int]]) -> Iterator[Callable[[], bytes]]:
    """For each URL and size, yield a call that returns the bytes or raises that file's fault.

    Files on S3 are fetched ahead, so that their round trips overlap.
    """
    ahead: deque[tuple[Future[bytes], int]] = deque()
    pool = ThreadPoolExecutor(_AHEAD_FILES)
    try:
        for url, size in files:
            if not is_remote(url) and not ahead:
                yield partial(_image_bytes, url, size)
                continue
            ahead.append((pool.submit(_image_bytes, url, size), size))
            while len(ahead) > _AHEAD_FILES or sum(size for _, size in ahead) > _AHEAD_BYTES:
                yield ahead.popleft()[0].result
        while ahead:
            yield ahead.popleft()[0].result
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _image_bytes(url: str, size: int) -> bytes:
    _check_not_empty(size)
    if size > MAX_IMAGE_FILE_BYTES:
        raise ScanError(f"it is past the limit of {MAX_IMAGE_FILE_BYTES // MIB} MiB for an image.")
    if is_remote(url):
        fs, path = filesystem(url)
        return fs.cat_file(path)
    with open(url, "rb", buffering=0) as file:
        return file.read()


def _check_not_empty(size: int) -> None:
    if not size:
        raise ScanError("the file is empty. Copy it in again.")
