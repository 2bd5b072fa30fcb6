import itertools
import os

import pandas as pd
import pytest
from s3fs import S3FileSystem

import fsdist
from fsdist.runtime.tasks import attempt
from fsdist.store.arrays.shards import Shard, read_chunk
from fsdist.store.folder import Store
from fsdist.store.views.table import read_table
from testbed.servers import SECRET, Proxy, aws_variables, free_port
from tests.scans import SCANNER, screened, write_ridges


@pytest.fixture
def store(s3, six_volumes, client):
    fsdist.ingest_oct(six_volumes[0], f"{s3}/store", scanner=SCANNER, client=client)
    return f"{s3}/store"


@pytest.fixture
def proxy(minio_port):
    with Proxy(minio_port) as proxy:
        yield proxy


@pytest.fixture
def by_proxy(proxy, fsdist_command):
    def run(*arguments, **variables):
        return fsdist_command(*arguments, env=os.environ | aws_variables(proxy.port) | variables)

    return run


def test_a_source_and_a_store_on_s3_give_the_table_of_a_folder(s3, six_volumes, fsdist_command):
    S3FileSystem().put(str(six_volumes[0]), f"{s3}/source", recursive=True)
    store = f"{s3}/a store"
    assert (
        fsdist_command("ingest", "oct", f"{s3}/source", store, "--scanner", SCANNER).returncode == 0
    )
    assert fsdist_command("screen", store, "--workers", 2).returncode == 0
    table = read_table(store)
    assert table.pop("source_file")["v01"] == f"{s3}/source/v01.npy"
    pd.testing.assert_frame_equal(table, six_volumes[1].drop(columns="source_file"))
    assert not fsdist.verify(store).failed
    fsdist.remove(store, ["v01"])
    files = S3FileSystem(use_listings_cache=False).cat(store, recursive=True, on_error="omit")
    assert sum(name.endswith("c.0.0.0") for name in files) == 5
    assert not any(SECRET.encode() in content for content in files.values())
    assert fsdist.open_results(store, maps=True).outer_depth.notnull().any(["y", "x"]).all()


@pytest.mark.parametrize("fault", ["503", "drop", "cut"])
def test_passing_faults_change_nothing(store, six_volumes, proxy, by_proxy, fault):
    turn = itertools.count()
    proxy.fault = lambda request: fault if next(turn) % 7 == 3 else None
    run = by_proxy("screen", store, "--workers", 1)
    assert run.returncode == 0, run.stdout + run.stderr
    pd.testing.assert_frame_equal(read_table(store), six_volumes[1])


def test_after_an_outage_a_second_run_finishes_the_job(store, six_volumes, proxy, by_proxy, client):
    def goes_away(_):
        return "drop" if sum("c.0.0.0" in request for request in proxy.requests) > 3 else None

    proxy.fault = goes_away
    run = by_proxy("screen", store, "--workers", 1, AWS_MAX_ATTEMPTS="1")
    assert run.returncode == 2
    assert "Traceback" not in run.stderr
    assert fsdist.ingest_oct(six_volumes[0], store, client=client).scans == 0
    pd.testing.assert_frame_equal(screened(six_volumes[0], store, client=client), six_volumes[1])


def test_a_listing_of_several_pages_is_read_whole(s3, tmp_path, client, proxy, by_proxy):
    image = (write_ridges(tmp_path, 1) / "p00.png").read_bytes()
    S3FileSystem().pipe({f"{s3}/source/{number}.png": image for number in range(1010)})
    fsdist.ingest_prints(f"{s3}/source", f"{s3}/store", ppi=500, client=client)
    assert set(read_table(f"{s3}/store").index) == {str(number) for number in range(1010)}
    assert len(Store.open(f"{s3}/store").keys("prints")) < 20

    assert "1,010 pending" in by_proxy("status", f"{s3}/store").stdout
    assert "1,010 up to date" in by_proxy("ingest", "prints", f"{s3}/source", f"{s3}/store").stdout
    assert len(proxy.requests) < 100


@pytest.mark.parametrize(
    ("variables", "bucket", "cause"),
    [
        ({"AWS_SECRET_ACCESS_KEY": "wrong-secret"}, None, "signature"),
        ({}, "s3://no-such-bucket", "no such bucket"),
        (
            {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_port()}", "AWS_MAX_ATTEMPTS": "1"},
            None,
            "connect",
        ),
    ],
    ids=["keys", "bucket", "server"],
)
def test_a_store_out_of_reach_gives_one_line(
    s3, six_volumes, fsdist_command, variables, bucket, cause
):
    run = fsdist_command(
        "ingest", "oct", six_volumes[0], f"{bucket or s3}/store", env=os.environ | variables
    )
    (line,) = run.stderr.splitlines()
    assert run.returncode == 2
    assert cause in line
    assert "wrong-secret" not in line


def test_a_worker_at_another_endpoint_calls_nothing_damaged(s3):
    elsewhere, shard = (
        Store("s3://no-such-bucket/store", "oct"),
        Shard("volumes/a", (3,) * 3, "u1", 3),
    )
    with pytest.raises(fsdist.FsdistError, match="same AWS_ENDPOINT_URL"):
        attempt("a", read_chunk, elsewhere, shard, 0)
