from datetime import timedelta

import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

import fsdist
from fsdist.errors import FsdistError
from fsdist.profile.documents import read_toml
from fsdist.runtime.cluster.config import ClusterConfig, JobQueue
from tests.clusters.rig import ROOT, assert_same_table

QUEUE = {"system": "slurm", "cores": 2, "memory": "4 GB", "max_jobs": 3}


def refusal(folder, document):
    (folder / "cluster.toml").write_text(tomli_w.dumps(document))
    with pytest.raises(FsdistError) as caught:
        read_toml(folder / "cluster.toml", ClusterConfig)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_every_example_is_one_that_a_test_runs():
    examples = {path.name for path in (ROOT / "configs").iterdir()}
    assert examples == {"local.toml", "scheduler.toml", "slurm.toml", "pbs.toml"}


def test_the_local_example_gives_the_same_table_as_no_cluster(store, reference):
    fsdist.screen(store, config=ROOT / "configs/local.toml")
    assert_same_table(store, reference[1])


@pytest.mark.parametrize(
    ("document", "named"),
    [
        ({"jobqueue": {**QUEUE, "waltime": "01:00:00"}}, "jobqueue.waltime: unknown key"),
        ({"local": {"worker": 2}}, "local.worker: unknown key"),
        ({"slurm": QUEUE}, "slurm: unknown key"),
        ({"scheduler": {"address": "a:1", "tls": {"cert": "a"}}}, "tls.cert: unknown key"),
        ({}, "exactly one"),
        ({"local": {}, "jobqueue": QUEUE}, "exactly one"),
        ({"local": {"workers": 0}}, "local.workers"),
        ({"local": {"workers": True}}, "local.workers"),
        ({"local": {"memory": "10 MB"}}, "at least 500 MB"),
    ],
)
def test_a_wrong_key_is_named(tmp_path, document, named):
    assert named in refusal(tmp_path, document)


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ({"memory": "lots"}, "memory: give a size with its unit"),
        ({"memory": 16}, "memory: give a size with its unit"),
        ({"memory": "-4 GB"}, "memory: give a size with its unit"),
        ({"memory": "600 MB"}, "500 MB for each of its cores"),
        ({"walltime": "02:00"}, "walltime: give a time"),
        ({"walltime": "01:75:00"}, "walltime: give a time"),
        ({"walltime": "00:00:00"}, "walltime: give a time"),
        ({"walltime": 60}, "walltime: give a time"),
        ({"min_jobs": 4}, "min_jobs must not exceed"),
        ({"system": "slrum"}, "'slurm'"),
        ({"resources": "nodes=1"}, "resources does not apply to slurm"),
        ({"system": "sge"}, "sge gives a job one core, unless parallel_environment"),
        ({"queue": "short\necho hello"}, "queue: give one word"),
        ({"account": "lab --exclusive"}, "account: give one word"),
        ({"directives": ["--qos=low\necho hello"]}, "directives.0: give one line"),
    ],
)
def test_a_bad_value_is_refused_with_advice(tmp_path, change, advice):
    assert advice in refusal(tmp_path, {"jobqueue": QUEUE | change})


@pytest.mark.parametrize("memory", ["4GB", "4 GiB", "4G", "4000mb", "1.5 TB"])
def test_sizes_may_be_written_as_people_write_them(memory):
    assert JobQueue(**QUEUE | {"memory": memory}).memory == memory


@given(st.integers(0, 30), st.integers(0, 99), st.integers(1, 59))
def test_a_walltime_means_what_it_does_to_slurm(days, hours, minutes):
    queue = JobQueue(**QUEUE, walltime=f"{days}-{hours}:{minutes:02}:00")
    assert queue.walltime == timedelta(days=days, hours=hours, minutes=minutes)
