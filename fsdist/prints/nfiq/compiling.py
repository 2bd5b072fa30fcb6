"""How the loops of this package are compiled.

They allocate nothing: their callers bring the arrays. That lets numba leave out reference
counting, which makes them quicker both to compile and to run.
"""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable)

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}

_SOURCES = sorted(Path(__file__).parent.glob("*.py"))
_CHECKSUM = zlib.crc32(b"".join(source.read_bytes() for source in _SOURCES))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep it on disk."""
    # Numba would miss a change to a subroutine in another file. A new name is a new cache entry.
    function.__qualname__ += f"_{_CHECKSUM:08x}"
    return cast(Function, njit(cache=True, nogil=True, **_OPTIONS)(function))


def subroutine(function: Function) -> Function:
    """Let kernels call a function. For Python it stays as it is."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)
