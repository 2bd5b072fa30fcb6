"""A table's columns, packed small enough to travel inside a page. `columns.js` unpacks them."""

import base64
import json
import zlib
from typing import Any

import numpy as np
import pandas as pd
from natsort import natsorted, ns

from fsdist.variables import RESERVED, VARIABLES

Packed = dict[str, Any]

_KEPT_BITS = 15  # of a measured number: more than the four digits that the page shows


def pack_column(name: str, column: pd.Series, *, exact: bool = False) -> Packed:
    """Pack numbers as they are, and text as each cell's rank among the column's `words`."""
    packed = describe(name)
    if column.dtype.kind in "iuf":
        numbers = column.to_numpy(float, na_value=np.nan)
        is_measured = name in RESERVED and not exact
        return packed | {"numbers": _pack_numbers(_rounded(numbers) if is_measured else numbers)}
    text = column.map({True: "yes", False: "no"}) if column.dtype.kind == "b" else column
    words = natsorted(text.dropna().unique().tolist(), alg=ns.IGNORECASE)
    ranks = pd.Index(words, dtype="str").get_indexer(text.astype("str"))
    return packed | {
        "numbers": _pack_numbers(np.where(ranks < 0, np.nan, ranks)),
        "words": _deflated(json.dumps(words).encode()),
    }


def describe(name: str) -> Packed:
    """Return the label, units and description of a result or of a user's column."""
    variable = VARIABLES.get(name)
    return {
        "name": name,
        "label": variable.label if variable else name,
        "units": variable.units if variable and variable.units != "1" else "",
        "description": variable.description if variable else "",
        "isResult": name in RESERVED,
    }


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


def _rounded(numbers: np.ndarray) -> np.ndarray:
    fraction, exponent = np.frexp(numbers)
    rounded = np.ldexp(np.round(fraction * 2**_KEPT_BITS), exponent - _KEPT_BITS)
    return np.where(np.abs(numbers) < 2**_KEPT_BITS, rounded, np.round(numbers))


def _pack_numbers(numbers: np.ndarray) -> str:
    """Put the first bytes of all numbers first, and so on: like bytes compress well together."""
    finite = np.where(np.isfinite(numbers), numbers, np.nan).astype("<f8")
    return _deflated(finite.view(np.uint8).reshape(-1, 8).T.tobytes())


def _deflated(content: bytes) -> str:
    return base64.b64encode(zlib.compress(content, 3)).decode()
