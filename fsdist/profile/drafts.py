"""A scanner profile as TOML for a user to finish."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import tomli_w

from fsdist.profile.scanner import Scanner
from fsdist.text import printable

_WIDTH = 76


def as_toml(scanner: Scanner, heading: Sequence[str], remarks: Mapping[str, str]) -> str:
    """Write the keys that differ from their defaults, each under its remark."""
    keys = scanner.model_dump(mode="json", exclude_defaults=True, exclude={"thresholds"})
    keys |= {"invert": True} if scanner.invert else {}
    if "thresholds" in scanner.model_fields_set:
        keys["thresholds"] = scanner.thresholds.model_dump(exclude_unset=True)
    lines = [line for text in heading for line in _comment(text)]
    for key in sorted(keys, key=lambda key: key not in ("voxel_um", "cover_glass")):
        lines += ["", *_comment(remarks.get(key, ""))]
        lines.append(f"{key} = {inline(keys[key])}")
    return "\n".join(lines) + "\n"


def _comment(text: str) -> list[str]:
    return [f"# {line}" for line in textwrap.wrap(printable(text), _WIDTH)]


def inline(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{key} = {inline(item)}' for key, item in value.items())} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(inline, value))}]"
    return tomli_w.dumps({"": value}).partition(" = ")[2].rstrip()
