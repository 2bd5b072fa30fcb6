"""Transposing in squares whose rows each fill a vector register."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fsdist.compiling import kernel

VECTOR_BYTES = 16


def _square(_typing: Any, target: Any, source: Any, row: Any, column: Any) -> Any:
    """Copy the square at `source[row, column]` to `target[column, row]`."""
    side = 8 * VECTOR_BYTES // source.dtype.bitwidth
    vector = ir.VectorType(ir.IntType(source.dtype.bitwidth), side)
    lanes = [lane + other for lane in range(side) for other in (0, side)]
    halves = [
        ir.Constant(ir.VectorType(ir.IntType(32), side), half)
        for half in (lanes[:side], lanes[side:])
    ]

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def rows_of(argument: int, top: Any, left: Any) -> list[Any]:
            kind = signature.args[argument]
            array = context.make_array(kind)(context, builder, arguments[argument])
            starts = [[builder.add(top, top.type(down)), left] for down in range(side)]
            items = [cgutils.get_item_pointer(context, builder, kind, array, at) for at in starts]
            return [builder.bitcast(item, vector.as_pointer()) for item in items]

        row, column = arguments[2:]
        rows = [builder.load(place, align=1, typ=vector) for place in rows_of(1, row, column)]
        # Interleaving the upper rows with the lower ones, log2(side) times, is a transposition.
        for _ in range(side.bit_length() - 1):
            pairs = zip(rows[: side // 2], rows[side // 2 :], strict=True)
            rows = [builder.shuffle_vector(*pair, half) for pair in pairs for half in halves]
        for values, place in zip(rows, rows_of(0, column, row), strict=True):
            builder.store(values, place, align=1)

    return types.void(target, source, types.intp, types.intp), generate


_transpose_square = cast(Callable[..., None], intrinsic(_square))


@kernel
def transpose_squares(targets: np.ndarray, sources: np.ndarray) -> None:
    """Transpose each plane of unsigned integers. Its rows are contiguous, and whole vectors."""
    side = VECTOR_BYTES // sources.itemsize
    for plane in range(len(sources)):
        target, source = targets[plane], sources[plane]
        for column in range(0, source.shape[1], side):
            for row in range(0, source.shape[0], side):
                _transpose_square(target, source, row, column)
