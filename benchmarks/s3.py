"""Jobs on a MinIO that shares this machine, beside fetching the same bytes with s3fs."""

from collections.abc import Iterator
from pathlib import Path

from s3fs import S3FileSystem

import fsdist
from benchmarks.bucket import BUCKET, on_minio
from benchmarks.commands import command, each_further, ratio, volume_files
from benchmarks.measuring import Figure, least_seconds
from testbed.servers import Proxy, aws_variables

FEW, MANY = 16, 400
DELAY_SECONDS = 0.03


def figures() -> Iterator[Figure]:
    return on_minio(_measure)


def _measure(folder: Path, port: int, fs: S3FileSystem) -> Iterator[Figure]:
    direct = aws_variables(port)
    volumes, prints = f"{BUCKET}/oct", f"{BUCKET}/prints"
    command("ingest", "oct", volume_files(folder / "volumes", MANY), volumes, **direct)
    count = len(fsdist.write_prints(folder / "prints", 16, resolutions=[500]))
    command("ingest", "prints", folder / "prints", prints, "--ppi", 500, **direct)
    shards = fs.glob(f"{volumes}/volumes/*/c.0.0.0")

    def fetch() -> None:
        for shard in shards:
            fs.cat_file(shard)

    def screening(variables: dict[str, str]) -> float:
        return each_further(FEW, MANY, ["screen", volumes, "--workers", 1], runs=2, **variables)[0]

    def measuring(variables: dict[str, str]) -> float:
        arguments = ["features", prints, "--workers", 1]
        return each_further(FEW, count, arguments, runs=1, **variables)[0]

    (fetched,) = least_seconds(fetch, runs=3)
    what = "Each further volume, one worker, against fetching it with s3fs"
    yield Figure(what, ratio(screening(direct), fetched / MANY), "at most 1.5x", "simulated")
    for what, job in (("`screen`", screening), ("`features`", measuring)):
        with Proxy(port) as near, Proxy(port, DELAY_SECONDS) as far:
            kept = job(aws_variables(near.port)) / job(aws_variables(far.port))
        what += ": throughput kept with 30 ms added to each request"
        yield Figure(what, f"{kept:.0%}", "70%", "simulated")
    for what, arguments in (
        ("`status`", ["status"]),
        ("`screen` with nothing to do", ["screen"]),
    ):
        with Proxy(port) as proxy:
            command(*arguments, volumes, **aws_variables(proxy.port))
        yield Figure(f"Requests of {what}, {MANY} scans", str(len(proxy.requests)), "none a scan")
