"""A second process that compiles a job's last kernels while the job compiles its first.

A job meets its kernels one after another, so by itself it would compile on one core.
"""

import os
import pkgutil
import subprocess
import sys
import threading
from functools import cache

from numba import boolean, float32, float64, int64

_ROW, _MAP, _CUBE, _INDICES = float32[::1], float32[:, ::1], float32[:, :, ::1], int64[::1]
_PATCHES = float32[:, :, :, :, :, ::1]

# From the package of a job's first kernel to about half of its compiling: kernels in fsdist.oct,
# with the types of their arguments. These must not depend on the type of the scans.
LATER_KERNELS = {
    "fsdist.oct.layers": {
        "ridges:_judge_patches": (_PATCHES, _CUBE, _CUBE, _MAP, _MAP, _MAP, _CUBE),
        "quality.paper:_fill_moments": (_MAP, float64[:, ::1]),
        "quality.evidence:_fill_cues": (_MAP, _MAP, _CUBE, _ROW, float64, float64, _CUBE),
        "motion.mismatch:survey": (_MAP, _INDICES, int64, _MAP),
        "motion.mismatch:weigh_cues": (_CUBE, _MAP, _CUBE, _MAP, _INDICES, float64, _ROW, _CUBE),
        "motion.rows:_split": (_CUBE, _CUBE, _MAP, _MAP),
        "quality.steadiness:_add_up_steps": (_MAP, boolean[::1], float64, _ROW),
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
        pkgutil.resolve_name(f"fsdist.oct.{name}").compile(types)
