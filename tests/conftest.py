import os
from pathlib import Path

import pytest
from hypothesis import settings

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
