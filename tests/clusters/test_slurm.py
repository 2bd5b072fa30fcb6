"""A real SLURM of one node, which each test starts in a network of its own."""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import tomli_w

from tests.clusters.rig import ROOT, assert_same_table

RECIPE = ROOT / "deploy/slurm/screen.sbatch"
QUEUE_EMPTIES = 'until [[ -z "$(squeue -h)" ]]; do sleep 0.2; done'


@pytest.fixture
def on_slurm(tool, tmp_path):
    """Run a shell script beside SLURM. slurm.toml is the example, cut down to this machine."""
    for program in ("slurmctld", "slurmd", "sbatch", "munged", "ip"):
        tool(program)
    if subprocess.run([tool("unshare"), "--net", "--pid", "true"], capture_output=True).returncode:
        (pytest.fail if os.environ.get("FSDIST_REQUIRE_TOOLS") else pytest.skip)("SLURM needs root")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def run(script, *arguments, **changes):
        queue = tomllib.loads((ROOT / "configs/slurm.toml").read_text())["jobqueue"]
        queue |= {"cores": 1, "max_jobs": 2, "interface": "lo", "shared_folder": "shared"}
        (tmp_path / "slurm.toml").write_text(tomli_w.dumps({"jobqueue": queue | changes}))
        return subprocess.run(
            ["bash", ROOT / ".ci/one-node-slurm", "bash", "-ec", script, "script", *arguments],
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            capture_output=True,
            text=True,
            timeout=300,
        )

    return run


def test_the_recipe_gives_a_local_runs_table(on_slurm, reference, tmp_path):
    script = f"""
        sbatch --quiet "$1" slurm.toml "$2" store
        {QUEUE_EMPTIES}
        squeue -h --states=all -o '%j %T'
    """
    done = on_slurm(script, RECIPE, reference[0])
    jobs = done.stdout.splitlines()
    assert "fsdist-driver COMPLETED" in jobs, done.stderr + (tmp_path / "fsdist-1.log").read_text()
    assert sum(job.startswith("fsdist-worker") for job in jobs) == 4
    assert_same_table(tmp_path / "store", reference[1])
    assert not list((tmp_path / "shared").iterdir())


def test_a_cancelled_driver_cancels_its_jobs_and_deletes_its_keys(on_slurm, reference, tmp_path):
    script = f"""
        driver=$(sbatch --parsable "$1" slurm.toml "$2" store)
        until [[ $(squeue -h --name fsdist-worker | wc -l) == 2 ]]; do sleep 0.2; done
        ls shared/*/
        scancel $driver
        {QUEUE_EMPTIES}
    """
    done = on_slurm(script, RECIPE, reference[0], directives=["--hold"])
    assert (done.returncode, done.stdout) == (0, "keys.pem\n")
    assert not list((tmp_path / "shared").iterdir())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"queue": "nosuch"}, "invalid partition specified: nosuch"),
        ({"walltime": "3-00:00:00", "max_jobs": 3}, "PartitionTimeLimit"),
        ({"directives": ["--output=/gone/log"], "max_jobs": 3}, "is FAILED"),
    ],
)
def test_jobs_that_cannot_run_give_one_line_and_no_hang(on_slurm, store, change, cause):
    done = on_slurm('fsdist screen "$1" --config slurm.toml', store, **change)
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert cause in line
