"""A bucket on a MinIO of the benchmark's own."""

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from s3fs import S3FileSystem

from benchmarks.commands import scratch
from benchmarks.measuring import Figure
from testbed.servers import KEY, SECRET, aws_variables, minio_server

BUCKET = "s3://benchmark"


def on_minio(measure: Callable[[Path, int, S3FileSystem], Iterator[Figure]]) -> Iterator[Figure]:
    """Give `measure` a scratch folder, the server's port and a client, once `BUCKET` exists."""
    if not shutil.which("minio"):
        yield Figure("Everything", "not measured: minio is not installed")
        return
    with scratch() as folder, minio_server("minio", folder / "minio") as port:
        endpoint = aws_variables(port)["AWS_ENDPOINT_URL"]
        fs = S3FileSystem(key=KEY, secret=SECRET, endpoint_url=endpoint, max_concurrency=1)
        fs.mkdir(BUCKET)
        yield from measure(folder, port, fs)
