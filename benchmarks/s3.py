"""Jobs on a MinIO that shares this machine, beside fetching the same bytes with s3fs."""

import shutil
from collections.abc import Iterator

from s3fs import S3FileSystem

import fsdist
from benchmarks.commands import command, each_further, ratio, scratch, volume_files
from benchmarks.measuring import Figure, least_seconds
from tests.servers import KEY, SECRET, Proxy, aws_variables, minio_server

FEW, MANY = 16, 400
DELAY_SECONDS = 0.03


def figures() -> Iterator[Figure]:
    if not shutil.which("minio"):
        yield Figure("Everything on S3", "not measured: minio is not installed")
        return
    with scratch() as folder, minio_server("minio", folder / "minio") as port:
        direct = aws_variables(port)
        fs = S3FileSystem(
            key=KEY, secret=SECRET, endpoint_url=direct["AWS_ENDPOINT_URL"], max_concurrency=1
        )
        fs.mkdir("benchmark")
        volumes, prints = "s3://benchmark/oct", "s3://benchmark/prints"
        command("ingest", "oct", volume_files(folder / "volumes", MANY), volumes, **direct)
        count = len(fsdist.write_prints(folder / "prints", 16, resolutions=[500]))
        command("ingest", "prints", folder / "prints", prints, "--ppi", 500, **direct)
        shards = fs.glob("benchmark/oct/volumes/*/c.0.0.0")

        def fetch() -> None:
            for shard in shards:
                fs.cat_file(shard)

        def screening(variables: dict[str, str]) -> float:
            return each_further(FEW, MANY, "screen", volumes, "--workers", 1, runs=2, **variables)

        def measuring(variables: dict[str, str]) -> float:
            return each_further(FEW, count, "features", prints, "--workers", 1, runs=1, **variables)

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
            yield Figure(
                f"Requests of {what}, {MANY} scans", str(len(proxy.requests)), "none a scan"
            )
