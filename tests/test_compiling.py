import os
import pkgutil
import subprocess
import sys
from pathlib import Path

import pytest

import fsdist
from fsdist import kernel_cache
from fsdist.compiling_ahead import LATER_KERNELS

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it has no modes")

SCRIPT = """
import os, sys, time
from pathlib import Path
from fsdist.compiling import kernel

@kernel
def double(x):
    return 2 * x

Path(f"{os.getpid()}.ready").touch()
while len(list(Path().glob("*.ready"))) < int(sys.argv[1]):
    time.sleep(0.01)
print(double(21), "loaded" if double.stats.cache_hits else "compiled")
"""


@pytest.fixture
def first_of(monkeypatch):
    def choose(*candidates):
        monkeypatch.setattr(kernel_cache, "_candidates", lambda: candidates)
        return kernel_cache.cache_folder.__wrapped__()

    return choose


def test_of_workers_that_start_together_one_compiles_and_one_says_so(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "FSDIST_COMMAND_ID": "one"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [sys.executable, "script.py", "2"]
    workers = [subprocess.Popen(command, cwd=tmp_path, env=variables, **pipes) for _ in range(2)]
    results, messages = zip(*(worker.communicate(timeout=300) for worker in workers), strict=True)
    assert sorted(results) == ["42 compiled\n", "42 loaded\n"]
    assert "".join(messages).count("Compiling") == 1
    assert list(tmp_path.glob("fsdist-kernels-*/*/*.nbc"))


def test_a_folder_that_cannot_be_made_is_passed_over(tmp_path, first_of):
    (tmp_path / "file").touch()
    assert first_of(tmp_path / "file/kernels") is None
    assert first_of(tmp_path / "file/kernels", tmp_path / "a/b") == tmp_path / "a/b"
    assert (tmp_path / "a/b").stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize(
    ("opened", "mode", "is_used"),
    [
        ("a/b/kernels", 0o770, False),
        ("a/b/kernels", 0o1777, False),
        ("a/b", 0o775, False),
        ("a", 0o757, False),
        ("a/b", 0o1777, True),
        ("a", 0o755, True),
    ],
)
def test_a_folder_that_others_could_fill_or_swap_is_not_used(
    tmp_path, first_of, opened, mode, is_used
):
    for folder in ("a", "a/b", "a/b/kernels"):
        (tmp_path / folder).mkdir(mode=0o700)
    (tmp_path / opened).chmod(mode)
    assert (first_of(tmp_path / "a/b/kernels") is not None) == is_used


def test_a_link_or_another_users_folder_is_not_used(tmp_path, first_of, monkeypatch):
    (tmp_path / "theirs").mkdir(mode=0o700)
    (tmp_path / "link").symlink_to(tmp_path / "theirs")
    assert first_of(tmp_path / "link") is None
    assert first_of(tmp_path / "theirs") == Path(tmp_path / "theirs")
    monkeypatch.setattr(os, "getuid", lambda: tmp_path.stat().st_uid + 1)
    assert first_of(tmp_path / "theirs") is None


def test_what_is_compiled_ahead_is_what_screening_needs():
    fsdist.assess(fsdist.simulate_volume(0)[0])
    for name, types in LATER_KERNELS["fsdist.oct.layers"].items():
        assert types in pkgutil.resolve_name(f"fsdist.oct.{name}").signatures
