"""How the kernels are compiled, and the arrays that they pass around."""

from collections.abc import Callable
from typing import TypeVar, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

Grey = NDArray[np.uint8]
Levels = NDArray[np.int16]  # sums of grey levels; 16 bits keep the vector loops wide
Indices = NDArray[np.int64]
Map = NDArray[np.float32]
Mask = NDArray[np.bool_]
Curve = NDArray[np.float64]

Function = TypeVar("Function", bound=Callable[..., object])

# Sums may be reordered, so that they vectorise. NaN keeps its meaning.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    return cast(Function, njit(cache=True, **_OPTIONS)(function))  # type: ignore[call-overload]


def step(function: Function) -> Function:
    """Compile a part of a kernel. It cannot allocate, and so pays nothing for its slices."""
    options = _OPTIONS | {"_nrt": False, "no_cfunc_wrapper": True}
    return cast(Function, njit(**options)(function))  # type: ignore[call-overload]
