"""How the kernels are compiled, and the arrays that they pass around."""

import zlib
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import TypeVar, cast

import numpy as np
from numba import njit
from numba.extending import is_jitted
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
    # Numba sees a change to a kernel's own file only, so the files of its steps go in its name.
    files = sorted(_files_with_steps(function.__globals__))
    checksum = zlib.crc32(b"".join(Path(file).read_bytes() for file in files))
    function.__qualname__ += f"_{checksum:08x}"
    return cast(Function, njit(cache=True, **_OPTIONS)(function))  # type: ignore[call-overload]


def step(function: Function) -> Function:
    """Compile a part of a kernel. It cannot allocate, and so pays nothing for its slices."""
    options = _OPTIONS | {"_nrt": False, "no_cfunc_wrapper": True}
    return cast(Function, njit(**options)(function))  # type: ignore[call-overload]


def _files_with_steps(names: dict[str, object]) -> set[str]:
    """Return the other files whose compiled functions a module imports, directly or not."""
    files = set()
    for value in names.values():
        if isinstance(value, ModuleType) and value.__name__.startswith(__package__):
            imported = vars(value)
        elif is_jitted(value):
            imported = value.py_func.__globals__  # type: ignore[attr-defined]
        else:
            continue
        if imported is not names:
            files |= {imported["__file__"], *_files_with_steps(imported)}
    return files
