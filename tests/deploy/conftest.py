import pytest

from tests.clusters.rig import screened_locally


@pytest.fixture(scope="session")
def reference(tmp_path_factory, client):
    return screened_locally(tmp_path_factory.mktemp("reference"), client)
