"""How the kernels are compiled, and the arrays that they pass around."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fsdist import compiling

Grey = NDArray[np.uint8]
Levels = NDArray[np.int16]  # sums of grey levels; 16 bits keep the vector loops wide
Indices = NDArray[np.int64]
Map = NDArray[np.float32]
Mask = NDArray[np.bool_]
Curve = NDArray[np.float64]

Function = TypeVar("Function", bound=Callable[..., object])

# Numba checks a signed index for being negative, which stops a loop from vectorising.
uint = np.uint64

# Sums may be reordered, so that they vectorise. NaN keeps its meaning.
_FAST_MATH = {"reassoc", "contract", "nsz"}
# Loops over bands keep their order, or a band's result would depend on its place in a vector.
_ORDERED_MATH = {"contract", "nsz", "nnan"}

kernel = compiling.kernel(fastmath=_FAST_MATH)
# It cannot allocate, and so compiles sooner and pays nothing for its slices.
lean_kernel = compiling.kernel(fastmath=_FAST_MATH, _nrt=False)
# The same, and it takes no NaN.
ordered_kernel = compiling.kernel(fastmath=_ORDERED_MATH, _nrt=False)


def step(function: Function, fastmath: set[str] = _FAST_MATH) -> Function:
    """Compile a part of a kernel. It cannot allocate, and so pays nothing for its slices."""
    # Inlined, or the process that compiled it would run other machine code than those that load
    # it, and round differently.
    options: dict[str, Any] = {"_nrt": False, "no_cfunc_wrapper": True, "forceinline": True}
    return cast(Function, njit(error_model="numpy", fastmath=fastmath, **options)(function))


def ordered_step(function: Function) -> Function:
    return step(function, _ORDERED_MATH)
