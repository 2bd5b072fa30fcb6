"""Vectors of 32-bit floats for kernels, which stay in the processor's registers.

The compiler vectorises only a loop that is innermost, and takes its sums through memory. With
these, any loop can be the vectorised one. LLVM fits them to the registers that a processor has.
Each lane is on its own, so a result does not depend on its place in a vector.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 32  # two of the widest registers, so that four sums keep the multipliers busy

Vector = Any  # it has +, - and *

_FLOATS = ir.VectorType(ir.FloatType(), LANES)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="fsdist.Vector")


_VECTOR = _VectorType()
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    data = cgutils.create_struct_proxy(kind)(context, builder, value=array).data
    return builder.bitcast(builder.gep(data, [at]), _FLOATS.as_pointer())


def _holds_floats(array: Any) -> bool:
    return bool(array.dtype == types.float32 and array.layout == "C")


def _load(_typing: Any, array: Any, _at: Any) -> Any:
    """Read `LANES` floats from a flat index on. The array must have that many: nothing checks."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, *arguments), align=4)

    return (_VECTOR(array, types.intp), generate) if _holds_floats(array) else None


def _store(_typing: Any, array: Any, _at: Any, _vector: Any) -> Any:
    """Write where `load` reads."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, array, *arguments[:2]), align=4)

    return (types.void(array, types.intp, _VECTOR), generate) if _holds_floats(array) else None


def _spread(_typing: Any, _number: Any) -> Any:
    """Put one number in every lane."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_FLOATS(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _VECTOR(types.float32), generate


def _larger(_typing: Any, _first: Any, _second: Any) -> Any:
    """Take the larger in each lane, or the second where either is NaN."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments), *arguments)

    return _VECTOR(_VECTOR, _VECTOR), generate


def _define(operation: Callable[..., Any], instruction: str) -> None:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments)

    type_callable(operation)(lambda _: lambda a, b: _VECTOR if a == b == _VECTOR else None)
    lower_builtin(operation, _VECTOR, _VECTOR)(generate)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")

load = cast(Callable[[Any, int], Vector], intrinsic(_load))
store = cast(Callable[[Any, int, Vector], None], intrinsic(_store))
spread = cast(Callable[[Any], Vector], intrinsic(_spread))
larger = cast(Callable[[Vector, Vector], Vector], intrinsic(_larger))
