"""How loops are compiled: once for each install, and without holding the GIL."""

import zlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast, overload

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Function | None = None, /, **options: Any) -> Any:
    """Compile a function that Python calls, and keep the machine code on disk.

    If the package's folder is read-only, numba keeps it in the user's cache folder.
    """
    if function is None:
        return partial(kernel, **options)
    # Numba misses a change to a callee in another file. A new name is a new cache entry.
    function.__qualname__ += f"_{_checksum(Path(function.__code__.co_filename).parent):08x}"
    defaults: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy"}
    return cast(Function, njit(**defaults | options)(function))


@cache
def _checksum(package: Path) -> int:
    return zlib.crc32(b"".join(source.read_bytes() for source in sorted(package.glob("*.py"))))
