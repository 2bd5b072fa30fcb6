"""A hint to the processor that voxels will soon be read.

Loops that read a little of each A-scan, each at another depth, take twice as long without it.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fsdist.oct.compiled import step

CACHE_LINE = 64


def _prefetch(_typing: Any, _address: Any) -> Any:
    """Start loading the cache line at an address. One that is not ours does no harm."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        pointer, integer = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, integer, integer, integer])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        for_reading, keep_near, data = integer(0), integer(2), integer(1)
        address = builder.inttoptr(arguments[0], pointer)
        builder.call(function, [address, for_reading, keep_near, data])

    return types.void(types.intp), generate


prefetch = cast(Callable[[Any], None], intrinsic(_prefetch))


@step
def prefetch_span(values: np.ndarray, first: int, count: int) -> None:
    """Start loading so many values from a flat index on."""
    start, last = np.intp(values.ctypes.data) + first * values.itemsize, count - 1
    for line in range(last * values.itemsize // CACHE_LINE + 1):
        prefetch(start + line * CACHE_LINE)
    prefetch(start + last * values.itemsize)
