"""Fetching users' files, and blaming them for their faults."""

import errno
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from types import ModuleType

from fsdist.errors import FsdistError, ScanError
from fsdist.readers.limits import MAX_IMAGE_FILE_BYTES, MIB
from fsdist.readers.storage.base import Storage

_AHEAD_FILES = 32
_AHEAD_BYTES = 64 * MIB
_S3_CLIENT_PACKAGES = {"botocore", "aiobotocore", "aiohttp"}

_STOPS_EVERY_SCAN = {
    **dict.fromkeys(
        ("ExpiredToken", "TokenRefreshRequired", "InvalidToken"),
        "the S3 credentials have expired. Renew them, and run the command again.",
    ),
    **dict.fromkeys(
        ("InvalidAccessKeyId", "SignatureDoesNotMatch"),
        "S3 does not accept the keys. Check them, on the workers too.",
    ),
    "NoSuchBucket": "there is no such bucket. Check AWS_ENDPOINT_URL, on the workers too.",
}

# What a failed download or checkout leaves under a file's name.
_STAND_INS = {
    b"version https://git-lfs": "it is a pointer of Git LFS, not the file. Run `git lfs pull`.",
    b"/annex/objects/": "it is a pointer of git-annex, not the file. Run `git annex get`.",
    b"<!doctype html": "it is a web page, as a failed download leaves. Download it again.",
    b"<html": "it is a web page, as a failed download leaves. Download it again.",
}


def readable(text: str) -> str:
    """Spell out the bytes of a file name that are not UTF-8, which nothing else could store."""
    if text.isascii():
        return text
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace")


@contextmanager
def blaming(url: str) -> Iterator[None]:
    """Turn whatever a decoder raises into a ScanError that names the file.

    Faults of the network, the keys or the endpoint say nothing of the scan, and stop the job.
    """
    try:
        yield
    except Exception as error:
        if cause := _STOPS_EVERY_SCAN.get(_s3_code(error)):
            raise FsdistError(f"{readable(url)}: {cause}") from error
        if fault := _network_fault(error):
            raise fault from fault.__cause__
        name = "" if url.endswith("/") else url.rpartition("/")[2] + ": "
        raise ScanError(readable(name + _cause(error))) from error


def _s3_code(error: BaseException | None) -> str:
    """Return the server's own code, which s3fs hides behind PermissionError and the like."""
    if error is None:
        return ""
    response = getattr(error, "response", None)
    code = response.get("Error", {}).get("Code") if isinstance(response, dict) else None
    return code or _s3_code(error.__cause__ or error.__context__)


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
    if _s3_code(error) == "InvalidObjectState":
        return "it is in an archive tier of S3. Restore it, and ingest again."
    if isinstance(error, FileNotFoundError):
        return "the file is gone. Ingest again."
    if isinstance(error, PermissionError):
        return "there is no permission to read it."
    if isinstance(error, MemoryError):
        return "there was too little memory to decode it."
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "there is no room to unpack it. Point TMPDIR at a larger disk."
    if isinstance(error, OSError) and error.errno in (errno.EIO, errno.ESTALE, errno.EMFILE):
        return f"the system could not read it ({error.strerror}). Ingest again."
    detail = " ".join(str(error).split())[:200] or type(error).__name__
    if isinstance(error, NotImplementedError | ImportError):
        return f"it uses a feature that fsdist cannot read ({detail}). Save it in a plainer form."
    if isinstance(error, EOFError):
        return "it is cut short. Copy it in again."
    return f"it is damaged, or not what its name says ({detail}). Copy it in again."


def extra(module: str, name: str) -> ModuleType:
    """Import the library of a niche format, or say which extra brings it."""
    try:
        return import_module(module)
    except ImportError:
        raise ScanError(f'this format needs an extra: pip install "fsdist[{name}]".') from None


def require_content(start: bytes) -> None:
    """Refuse a file that `start` shows to be empty, or to stand in for the real one."""
    if not start:
        raise ScanError("the file is empty. Copy it in again.")
    text = start[:64].lstrip().lower()
    for mark, cause in _STAND_INS.items():
        if text.startswith(mark):
            raise ScanError(cause)


def fetch_images(
    storage: Storage, files: Iterable[tuple[str, int]]
) -> Iterator[Callable[[], bytes]]:
    """For each URL and size, yield a call that returns the bytes or raises that file's fault.

    Files on S3 are fetched ahead, so that their round trips overlap.
    """
    if not storage.remote:
        yield from (partial(image_bytes, storage, url, size) for url, size in files)
        return
    ahead: deque[tuple[Future[bytes], int]] = deque()
    pool = ThreadPoolExecutor(_AHEAD_FILES)
    try:
        for url, size in files:
            ahead.append((pool.submit(image_bytes, storage, url, size), size))
            while len(ahead) > _AHEAD_FILES or sum(size for _, size in ahead) > _AHEAD_BYTES:
                yield ahead.popleft()[0].result
        while ahead:
            yield ahead.popleft()[0].result
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def image_bytes(storage: Storage, url: str, size: int) -> bytes:
    if size > MAX_IMAGE_FILE_BYTES:
        raise ScanError(f"it is past the limit of {MAX_IMAGE_FILE_BYTES // MIB} MiB for an image.")
    content = storage.read(url, size)
    require_content(content)
    return content
