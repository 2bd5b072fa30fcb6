import pytest

from fsdist.runtime.cluster import Cluster


@pytest.fixture
def as_a_reader(tmp_path, monkeypatch, client):
    """Work in an empty folder. The tests' own cluster saves starting one for each command."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Cluster, "connect", lambda self, widest=None: client)
