"""The README's first command, run with the Unix-only functions taken away."""

import os
from pathlib import Path

import fsdist
from fsdist.kernel_cache import cache_folder


def test_the_demo_runs_without_unix_and_finds_the_defects(fsdist_command, tmp_path):
    path = [str(Path(__file__).parent / "windows"), *filter(None, [os.environ.get("PYTHONPATH")])]
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(path)}
    # Workers are spawned, as on Windows and macOS. Text without a named encoding is shown.
    variables |= {"PYTHONWARNDEFAULTENCODING": "1", "PYTHONWARNINGS": "default::EncodingWarning"}
    if kernels := cache_folder():  # so that those already compiled lie in the "profile"
        variables |= {"HOME": str(kernels.parent), "LOCALAPPDATA": str(kernels.parent)}
    done = fsdist_command("demo", tmp_path / "demo", env=variables)
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr
    package = str(Path(fsdist.__file__).parent)
    assert [line for line in done.stderr.splitlines() if line.startswith(package)] == []

    volumes = fsdist.query(tmp_path / "demo/oct", "FROM scans")
    is_good = volumes["true_defect"].isin(["none", "tremor"])
    assert 0 < is_good.sum() < len(volumes)
    assert (volumes["accepted"] == is_good).mean() > 0.9
    rates = fsdist.evaluate(tmp_path / "demo/prints", where="split = 'test'").rates
    assert rates.accuracy.value > 0.8
    assert all((tmp_path / "demo" / name).stat().st_size for name in ("oct.html", "prints.html"))
