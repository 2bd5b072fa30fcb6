import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fsdist.runtime.cluster.config import JobQueue
from fsdist.runtime.cluster.jobqueue.fleet import jobs_wanted
from fsdist.runtime.cluster.jobqueue.job_scripts import worker_job
from fsdist.runtime.cluster.jobqueue.slurm import JobState

SIZE = {"cores": 4, "memory": "8 GiB", "max_jobs": 5}
TERMS = {"queue": "short", "account": "lab", "walltime": "1-02:30:00"}


def script(folder, **keys):
    return worker_job(JobQueue(**SIZE, **keys), folder, "tls://127.0.0.1:1", "job1").job_script()


@pytest.mark.parametrize(
    ("system", "lines"),
    [
        ("slurm", ["#SBATCH -p short", "#SBATCH -A lab", "#SBATCH -t 26:30:00", "--mem=8G"]),
        ("pbs", ["#PBS -q short", "#PBS -A lab", "walltime=26:30:00", "ncpus=4"]),
        ("lsf", ["#BSUB -q short", '#BSUB -P "lab"', "#BSUB -W 26:30\n", "#BSUB -n 4"]),
    ],
)
def test_each_system_is_asked_in_its_own_words(tmp_path, system, lines):
    text = script(tmp_path, system=system, **TERMS)
    assert [line for line in [*lines, "--nthreads 1", "--nworkers 4"] if line not in text] == []


def test_sge_is_asked_for_a_slot_for_each_worker_and_for_bash(tmp_path):
    text = script(tmp_path, system="sge", parallel_environment="smp", **TERMS)
    wanted = ["-q short", "-P lab", "-l h_rt=26:30:00", "-pe smp 4", "-S /bin/bash"]
    assert {f"#$ {line}" for line in wanted} <= set(text.splitlines())
    assert script(tmp_path, system="sge", directives=["-pe shared 4"]).count("-pe ") == 1


@pytest.mark.parametrize(
    ("state", "reason", "is_hopeless"),
    [
        ("PENDING", "InvalidAccount", False),
        ("PENDING", "QOSMaxJobsPerUserLimit", False),
        ("PENDING", "QOSMaxWallDurationPerJobLimit", True),
        ("PENDING", "AssocMaxMemPerNode", True),
        ("PREEMPTED", "None", True),
    ],
)
def test_only_a_slurm_job_that_cannot_start_is_given_up(state, reason, is_hopeless):
    assert JobState("1", state, reason).is_hopeless == is_hopeless


@given(st.text(" ab$`'\"\\;&|<>(){}*%#!é", min_size=1).filter(str.strip))
def test_a_users_argument_reaches_the_worker_as_text(tmp_path_factory, argument):
    folder = tmp_path_factory.mktemp("job")
    python = folder / "my $python"
    python.write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    python.chmod(0o700)
    text = script(folder, system="slurm", python=str(python), worker_arguments=[argument])
    subprocess.run(["sh", "-c", text], check=True, cwd=folder)
    assert (folder / "job1.log").read_text().splitlines()[-1] == argument
    assert (folder / "job1.ended").exists()


@given(st.integers(0, 40), st.integers(0, 5))
def test_there_is_a_core_for_each_ready_task_within_the_limits(tasks, least):
    jobs = jobs_wanted(JobQueue(system="slurm", min_jobs=least, **SIZE), tasks)
    assert least <= jobs <= 5
    assert jobs == 5 or 4 * jobs >= tasks
    assert jobs == least or 4 * (jobs - 1) < tasks
