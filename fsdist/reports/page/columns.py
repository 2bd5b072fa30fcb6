"""A table's columns, packed small enough to travel inside a page. `columns.js` unpacks them."""

import base64
import json
import math
import zlib
from typing import Any

import numpy as np
import pandas as pd
from natsort import natsorted, ns

from fsdist.variables.variable import Variable

Packed = dict[str, Any]

_SHOWN_DIGITS = 3
_MOST_DECIMALS = 12
_LARGEST_EXACT = 2**53  # JavaScript has no larger whole number


def pack_column(
    column: pd.Series, variable: Variable, *, is_result: bool = False, is_exact: bool = True
) -> Packed:
    """Pack numbers as they are, and text as each cell's rank among the column's `words`.

    Numbers that need not be exact keep one more decimal than the page shows.
    """
    packed = {
        "name": variable.name,
        "label": variable.label or variable.name,
        "units": "" if variable.units == "1" else variable.units,
        "description": variable.description,
        "isResult": is_result,
    }
    kind = column.dtype.kind
    if kind == "f" or (kind in "iu" and not (column.abs() > _LARGEST_EXACT).any()):
        numbers = column.to_numpy(float, na_value=np.nan)
        if is_result:
            packed["decimals"] = decimals = _decimals(numbers)
            if not is_exact:
                packed["keptDecimals"] = decimals + 1
                numbers = shortened(numbers, decimals + 1)
        return packed | {"numbers": _pack_numbers(numbers)}
    text = _as_text(column)
    words = natsorted(text.dropna().unique().tolist(), alg=ns.IGNORECASE)
    ranks = pd.Index(words, dtype="str").get_indexer(text)
    return packed | {
        "isBoolean": kind == "b",
        "numbers": _pack_numbers(np.where(ranks < 0, np.nan, ranks)),
        "words": _deflated(json.dumps(words).encode()),
    }


def shortened(numbers: np.ndarray, decimals: int) -> np.ndarray:
    """Return `numbers` in units of their last kept decimal, and a half for whatever follows it.

    Unlike rounding, this changes no comparison with a number of that many decimals.
    """
    scale = 10.0**decimals
    nearest = np.round(numbers * scale)
    return nearest + (numbers > nearest / scale) / 2 - (numbers < nearest / scale) / 2


def size_of(packed: Packed) -> int:
    return len(packed["numbers"]) + len(packed.get("words", ""))


def fit_columns(columns: list[Packed], room: int) -> tuple[list[Packed], list[str]]:
    """Leave out the bulkiest metadata until the rest fits in `room` bytes, and name it."""
    excess = sum(map(size_of, columns)) - room
    left_out = []
    for column in sorted(columns, key=size_of, reverse=True):
        if excess > 0 and not column["isResult"]:
            left_out.append(column["name"])
            excess -= size_of(column)
    return [column for column in columns if column["name"] not in left_out], left_out


def _as_text(column: pd.Series) -> pd.Series:
    if column.dtype.kind == "b":
        return column.map({True: "yes", False: "no"}).astype("str")
    text = column.astype("str").where(column.notna())
    # So that a day equals its first moment, as in SQL.
    return text.str.removesuffix(" 00:00:00") if column.dtype.kind == "M" else text


def _decimals(numbers: np.ndarray) -> int:
    """The same for all cells, so that they line up: three digits or more of a large one."""
    finite = numbers[np.isfinite(numbers)]
    if (finite == np.round(finite)).all():
        return 0
    large = np.quantile(np.abs(finite), 0.95) or np.abs(finite).max()
    return int(np.clip(_SHOWN_DIGITS - math.ceil(math.log10(large)), 0, _MOST_DECIMALS))


def _pack_numbers(numbers: np.ndarray) -> str:
    """Put the first bytes of all numbers first, and so on: like bytes compress well together."""
    return _deflated(numbers.astype("<f8").view(np.uint8).reshape(-1, 8).T.tobytes())


def _deflated(content: bytes) -> str:
    return base64.b64encode(zlib.compress(content, 3)).decode()
