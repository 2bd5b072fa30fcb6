"""A second process that compiles a job's last kernels while the job compiles its first.

A job meets its kernels one after another, so by itself it would compile on one core.
"""

import os
import pkgutil
import subprocess
import sys
import threading
from functools import cache

from numba import float32, float64, int16

_ROW, _MAP, _LEVELS = float32[::1], float32[:, ::1], int16[:, ::1]

# From the package of a job's first kernel to about half of its compiling, with the types of the
# arguments. These must not depend on the type of the scans.
LATER_KERNELS = {
    "fsdist.oct.layers": {
        "fsdist.oct.layers.refining:_edges": (_LEVELS, _ROW, _ROW, float64, float64, _MAP, _MAP),
        "fsdist.oct.layers.refining:_split": (_LEVELS, *[_ROW] * 5),
        "fsdist.oct.layers.paths:_trace": (float32[:, :, ::1], *[_MAP] * 4),
    },
}


@cache
def compile_ahead(package: str) -> None:
    """Start on the kernels that follow those of `package`. The job will load them, or wait."""
    if package in LATER_KERNELS and (os.cpu_count() or 1) > 1:
        command = [sys.executable, "-P", "-c", f"from {__name__} import main; main()", package]
        # Whatever goes wrong there, the job compiles the kernel itself, and reports the error.
        silent = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        threading.Thread(target=subprocess.run, args=[command], kwargs=silent, daemon=True).start()


def main() -> None:
    # Taken out of the table, so that this process starts no further one.
    for name, types in LATER_KERNELS.pop(sys.argv[1]).items():
        pkgutil.resolve_name(name).compile(types)
