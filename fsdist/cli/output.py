"""Results to standard output and messages to standard error, with users' text kept as text."""

import json
import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, is_dataclass
from typing import Any

from fsdist.errors import FsdistError
from fsdist.text import printable


def say(line: object = "") -> None:
    """Print one line of a result."""
    print(printable(line))


def remark(message: object) -> None:
    """Print one line of a message."""
    print(printable(message), file=sys.stderr)


def complain(error: Exception) -> None:
    kind = "" if isinstance(error, FsdistError | OSError) else f"{type(error).__name__}: "
    remark(f"fsdist: {kind}{' '.join(filter(None, map(str.strip, str(error).splitlines())))}")


def print_json(value: Any) -> None:
    """Print dataclasses, tables and NumPy's numbers as JSON. A missing number is null."""
    print(json.dumps(_plain(value), indent=2, allow_nan=False))


def print_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. Nothing is cut off, however narrow the terminal."""
    from rich.cells import cell_len

    lines = [[printable(_cell(value)) for value in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        cells = (text + " " * (w - cell_len(text)) for text, w in zip(line, widths, strict=True))
        print("  ".join(cells).rstrip())


def _cell(value: object) -> object:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.4g}" if abs(value) < 1000 else f"{value:.0f}"
    return "" if value is None else value


def _plain(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        return _plain(asdict(value))
    if hasattr(value, "_asdict"):
        return _plain(value._asdict())
    if hasattr(value, "columns"):
        return _plain(value.to_dict("records"))
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
