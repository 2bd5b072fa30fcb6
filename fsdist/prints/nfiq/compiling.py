"""How the loops of this package are compiled.

They allocate nothing: their callers bring the arrays. That lets numba leave out reference
counting, which makes them quicker both to compile and to run.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from numba.extending import register_jitable

import fsdist.compiling

Function = TypeVar("Function", bound=Callable)

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}

kernel = fsdist.compiling.kernel(**_OPTIONS)


def subroutine(function: Function) -> Function:
    """Let kernels call a function. For Python it stays as it is."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)
