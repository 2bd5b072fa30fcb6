import importlib
import os
import random
import shutil
import subprocess
import sys
import tarfile
import uuid
from pathlib import Path

import pytest
from hypothesis import settings

from testbed.servers import aws_variables, minio_server

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


@pytest.fixture(scope="session")
def real_data():
    """The folder of real scans, which cannot be part of the project."""
    folder = os.environ.get("FSDIST_TEST_DATA")
    if not folder:
        pytest.skip("real scans are needed: set FSDIST_TEST_DATA")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def client():
    """A cluster inside this process, which costs nothing to start."""
    from testbed.clients import in_process_client

    # Heartbeats sample lists in another thread, and Hypothesis fails if the global generator moves.
    importlib.import_module("dask.sizeof").random = random.Random(0)
    with in_process_client(threads=2, set_as_default=False) as client:
        yield client


@pytest.fixture(scope="session")
def fsdist_command():
    """Run the command as a user would."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "fsdist", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)

    return run


@pytest.fixture(scope="session")
def tool():
    """Find a program, or skip. CI sets FSDIST_REQUIRE_TOOLS, so that nothing is skipped there."""

    def find(name):
        if path := shutil.which(name):
            return path
        lacking = pytest.fail if os.environ.get("FSDIST_REQUIRE_TOOLS") else pytest.skip
        return lacking(f"{name} is not installed")

    return find


@pytest.fixture(scope="session")
def minio_port(tool, tmp_path_factory):
    with minio_server(tool("minio"), tmp_path_factory.mktemp("minio")) as port:
        yield port


@pytest.fixture
def s3(minio_port, monkeypatch):
    """The URL of a new bucket, with the AWS variables set to reach it."""
    from s3fs import S3FileSystem

    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name, value in aws_variables(minio_port).items():
        monkeypatch.setenv(name, value)
    S3FileSystem.clear_instance_cache()
    bucket = f"test-{uuid.uuid4().hex[:12]}"
    S3FileSystem().mkdir(bucket)
    return f"s3://{bucket}"


@pytest.fixture(scope="session")
def six_volumes(tmp_path_factory, client):
    """A source that tests must not change, and the table of an undisturbed run on it."""
    from tests.scans import screened, write_volumes

    folder = tmp_path_factory.mktemp("six")
    source = write_volumes(folder / "source", 6)
    return source, screened(source, folder / "store", client=client)


@pytest.fixture
def released(tmp_path):
    """A fresh folder with the stores and models that release 0.1.0 wrote. See released/make.py."""
    with tarfile.open(Path(__file__).parent / "released/0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path / "released", filter="data")
    return tmp_path / "released"
