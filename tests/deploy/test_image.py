import re
import subprocess

import yaml

import fsdist
from tests.clusters.rig import ROOT

DOCKERFILE = ROOT / "deploy/Dockerfile"


def test_the_dockerfile_passes_its_linter(tool):
    subprocess.run([tool("hadolint"), "--failure-threshold", "style", DOCKERFILE], check=True)


def test_the_shell_scripts_pass_their_linter(tool):
    scripts = ["make-keys", "compose/prepare", "slurm/screen.sbatch"]
    subprocess.run([tool("shellcheck"), *scripts], cwd=ROOT / "deploy", check=True)


def test_the_image_does_not_run_as_root():
    last_stage = DOCKERFILE.read_text().rpartition("\nFROM ")[2]
    assert re.findall(r"^USER (.*)", last_stage, re.MULTILINE) == ["10001:10001"]


def test_the_build_sees_what_it_copies_and_nothing_else():
    lines = re.findall(r"^COPY (?!--from)(.*) \S+$", DOCKERFILE.read_text(), re.MULTILINE)
    copied = " ".join(lines).split()
    rules = (ROOT / ".dockerignore").read_text().splitlines()
    assert "*" in rules
    assert [rule[1:] for rule in rules if rule.startswith("!")] == copied
    assert all((ROOT / name).exists() for name in copied)


def test_the_recipes_name_this_version():
    chart = yaml.safe_load((ROOT / "deploy/helm/fsdist/Chart.yaml").read_text())
    compose = yaml.safe_load((ROOT / "deploy/compose/compose.yaml").read_text())
    assert chart["appVersion"] == fsdist.__version__
    assert compose["services"]["worker"]["image"] == f"fsdist:{fsdist.__version__}"
