"""How the loops of this package are compiled.

They allocate nothing: their callers bring the arrays. That lets numba leave out reference
counting, which makes them quicker both to compile and to run.
"""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from numba.extending import register_jitable

import fsdist.compiling

Function = TypeVar("Function", bound=Callable)

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
_SOURCES = zlib.crc32(b"".join(map(Path.read_bytes, sorted(Path(__file__).parent.rglob("*.py")))))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and again when a subroutine in any folder changes."""
    function.__qualname__ += f"_{_SOURCES:08x}"
    return fsdist.compiling.kernel(**_OPTIONS)(function)


def subroutine(function: Function) -> Function:
    """Let kernels call a function. For Python it stays as it is."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)
