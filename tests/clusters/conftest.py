import shutil

import pytest

import fsdist
from tests.clusters.rig import ROOT, screened_locally


@pytest.fixture(scope="session")
def reference(tmp_path_factory, client):
    return screened_locally(tmp_path_factory.mktemp("reference"), client)


@pytest.fixture
def store(reference, client, tmp_path):
    """The reference scans, ingested but not screened."""
    fsdist.ingest_oct(reference[0], tmp_path / "store", client=client)
    return tmp_path / "store"


@pytest.fixture(scope="session")
def other_version(tmp_path_factory):
    """A folder that, first on Python's path, makes a process run fsdist 0.0.1."""
    folder = tmp_path_factory.mktemp("other-version")
    shutil.copytree(ROOT / "fsdist", folder / "fsdist", ignore=shutil.ignore_patterns("*.nb?"))
    with open(folder / "fsdist/__init__.py", "a") as source:
        source.write('__version__ = "0.0.1"\n')
    return folder
