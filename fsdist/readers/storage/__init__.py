"""Where users' files lie: on a disk, in a bucket, or in an archive on either."""

from fsdist.readers.storage.base import Storage
from fsdist.readers.storage.bucket import Bucket
from fsdist.readers.storage.disk import Disk


def storage_of(url: str, archive: str | None = None) -> Storage:
    """Return what holds `url`. The URL of a file in an `archive` continues the archive's own."""
    if archive:
        from fsdist.readers.storage.archives import open_archive

        return open_archive(storage_of(archive), archive)
    return Bucket() if is_remote(url) else Disk()


def is_remote(url: str) -> bool:
    return url.startswith("s3://")
