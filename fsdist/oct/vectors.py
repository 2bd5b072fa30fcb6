"""Vectors of 32-bit floats for kernels, which stay in the processor's registers.

The compiler vectorises only a loop that is innermost, and takes its sums through memory. With
these, any loop can be the vectorised one. LLVM fits them to the registers that a processor has.
Each lane is on its own, so a result does not depend on its place in a vector.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 32  # two of the widest registers, so that four sums keep the multipliers busy

Vector = Any  # it has +, -, * and /

_FLOATS = ir.VectorType(ir.FloatType(), LANES)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="fsdist.Vector")


_VECTOR = _VectorType()
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    data = cgutils.create_struct_proxy(kind)(context, builder, value=array).data
    lanes = ir.VectorType(context.get_data_type(kind.dtype), LANES)
    return builder.gep(data, [at]), lanes


def _load(_typing: Any, array: Any, _at: Any) -> Any:
    """Read `LANES` numbers from a flat index on. The array must have that many: nothing checks."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        first, lanes = _address(context, builder, array, *arguments)
        numbers = builder.load(builder.bitcast(first, lanes.as_pointer()), align=1)
        if isinstance(lanes.element, ir.IntType):
            return (builder.sitofp if array.dtype.signed else builder.uitofp)(numbers, _FLOATS)
        return numbers if array.dtype == types.float32 else builder.fptrunc(numbers, _FLOATS)

    return (_VECTOR(array, types.intp), generate) if array.layout == "C" else None


def _store(_typing: Any, array: Any, _at: Any, _vector: Any) -> Any:
    """Write to an array of 32-bit floats, where `load` reads."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        first, lanes = _address(context, builder, array, *arguments[:2])
        builder.store(arguments[2], builder.bitcast(first, lanes.as_pointer()), align=1)

    fits = array.layout == "C" and array.dtype == types.float32
    return (types.void(array, types.intp, _VECTOR), generate) if fits else None


def _spread(_typing: Any, _number: Any) -> Any:
    """Put one number in every lane."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_FLOATS(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))

    return _VECTOR(types.float32), generate


def _total(_typing: Any, _vector: Any) -> Any:
    """Add up the lanes, half to half."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        (sums,) = arguments
        while half := sums.type.count // 2:
            places = ir.VectorType(ir.IntType(32), half)
            halves = (places(list(range(first, first + half))) for first in (0, half))
            sums = builder.fadd(*(builder.shuffle_vector(sums, sums, each) for each in halves))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float32(_VECTOR), generate


def _if_over(_typing: Any, _value: Any, _limit: Any, _then: Any, _otherwise: Any) -> Any:
    """Choose in each lane by whether a value is over a limit. NaN is not."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments[:2]), *arguments[2:])

    return _VECTOR(*[_VECTOR] * 4), generate


def _extreme(comparison: str) -> Callable[[Vector, Vector], Vector]:
    """Make a function that gives the first vector where a comparison holds, or else the second."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(comparison, *arguments), *arguments)

    def typed(_typing: Any, _first: Any, _second: Any) -> Any:
        return _VECTOR(_VECTOR, _VECTOR), generate

    return cast(Callable[[Vector, Vector], Vector], intrinsic(typed))


def _define(operation: Callable[..., Any], instruction: str) -> None:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*arguments)

    type_callable(operation)(lambda _: lambda a, b: _VECTOR if a == b == _VECTOR else None)
    lower_builtin(operation, _VECTOR, _VECTOR)(generate)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")

load = cast(Callable[[Any, Any], Vector], intrinsic(_load))
store = cast(Callable[[Any, int, Vector], None], intrinsic(_store))
spread = cast(Callable[[Any], Vector], intrinsic(_spread))
total = cast(Callable[[Vector], np.float32], intrinsic(_total))
if_over = cast(Callable[[Vector, Vector, Vector, Vector], Vector], intrinsic(_if_over))
larger, smaller = _extreme(">"), _extreme("<")
