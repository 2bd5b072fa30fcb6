"""Files on S3."""

import io
from collections.abc import Iterator
from itertools import islice
from typing import Any, BinaryIO

from fsdist.locations import filesystem
from fsdist.readers.limits import MIB
from fsdist.readers.storage.base import File, Folder, Storage, in_folders
from fsdist.readers.storage.ranges import file_of

_ONE_REQUEST_BYTES = 64 * MIB
_BLOCK_BYTES = 16 * MIB


class Bucket(Storage):
    """With `sorts`, a whole listing is held and sorted, for servers that send it in no order."""

    remote = True

    def __init__(self, sorts: bool = False) -> None:
        self._sorts = sorts

    def file(self, url: str) -> File | None:
        fs, path = filesystem(url)
        try:
            details = fs.info(path)
        except FileNotFoundError:
            return None
        if details["type"] != "file":
            return None
        return File(path.rpartition("/")[2], details["size"], details["ETag"].strip('"'))

    def files_in(self, url: str) -> list[File]:
        return [file for file in _objects(url, Delimiter="/") if file.name]

    def walk(self, url: str, most: int | None = None) -> Iterator[Folder]:
        files = islice(_objects(url), most)
        return in_folders(sorted(files) if self._sorts else files)

    def open(self, url: str, size: int, *, in_parts: bool = False) -> BinaryIO:
        fs, path = filesystem(url)
        if in_parts:  # `fs.open` would send a HEAD, whose errors s3fs never retries
            return file_of(
                lambda at, n: fs.cat_file(path, start=at, end=at + n), 0, size, MIB // 16
            )
        if size <= _ONE_REQUEST_BYTES:
            return io.BytesIO(fs.cat_file(path))
        cache = {"cache_type": "blockcache", "cache_options": {"maxblocks": 4}}
        return fs.open(path, "rb", block_size=_BLOCK_BYTES, **cache)

    def read(self, url: str, size: int) -> bytes:
        fs, path = filesystem(url)
        return fs.cat_file(path)


def _objects(url: str, **request: Any) -> Iterator[File]:
    """List page by page, since s3fs would hold every key of the bucket at once."""
    fs, root = filesystem(url)
    bucket, _, key = root.partition("/")
    prefix = f"{key}/" if key else ""
    while True:
        page = fs.call_s3("list_objects_v2", Bucket=bucket, Prefix=prefix, **request)
        for entry in page.get("Contents", ()):
            yield File(entry["Key"][len(prefix) :], entry["Size"], entry["ETag"].strip('"'))
        if not page.get("IsTruncated"):
            return
        request["ContinuationToken"] = page["NextContinuationToken"]
