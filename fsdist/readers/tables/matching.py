"""Which scan a name in a user's table stands for."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

_SUFFIX = re.compile(r"\.[A-Za-z][A-Za-z0-9]{0,5}/?$")
_FORMULA_GUARD = re.compile(r"^'(?=[=+\-@])")  # as `export` writes such names to CSV


def match_scans(
    names: Sequence[str], scans: Iterable[str], root: str | None = None
) -> list[str | None]:
    """Return the scan that each name stands for, or None where there is not exactly one.

    A name may differ in case and slashes, and have a suffix. It may leave out folders if only
    one scan ends that way, or start above `root`, the folder that the scans were ingested from.
    """
    known = set(scans)
    found = {name: name for name in names if name in known}
    if left := set(names) - found.keys():
        by_path = defaultdict(list)
        for scan in known:
            by_path[_plain(scan)].append(scan)
        found |= _respelt(left, known, by_path)
        # A looser match never competes with a row that names its scan in full.
        taken = set(found.values())
        loose = _with_more_folders(left - found.keys(), by_path, root, others_match=bool(found))
        loose |= _with_fewer_folders(left - found.keys(), by_path)
        found |= {name: scan for name, scan in loose.items() if scan not in taken}
    return [found.get(name) for name in names]


def _plain(path: str) -> str:
    parts = unicodedata.normalize("NFC", path).casefold().replace("\\", "/").split("/")
    return "/".join(part.strip() for part in parts if part not in ("", "."))


def _readings(name: str) -> tuple[str, str]:
    """A dot may start a suffix, or be part of the scan's name."""
    path = _FORMULA_GUARD.sub("", name).replace("\\", "/")
    return path, _SUFFIX.sub("", path)


def _the_scan(name: str, by_path: dict[str, list[str]]) -> str | None:
    scans = next(filter(None, (by_path.get(_plain(path)) for path in _readings(name))), [])
    return scans[0] if len(scans) == 1 else None


def _respelt(names: set[str], known: set[str], by_path: dict[str, list[str]]) -> dict[str, str]:
    def scan_of(name: str) -> str | None:
        return next((p for p in _readings(name) if p in known), None) or _the_scan(name, by_path)

    return {name: scan for name in names if (scan := scan_of(name))}


def _with_fewer_folders(names: set[str], by_path: dict[str, list[str]]) -> dict[str, str]:
    by_ending: dict[str, list[str]] = defaultdict(list)
    for path, scans in by_path.items() if names else ():
        while path := path.partition("/")[2]:
            by_ending[path] += scans
    return {name: scan for name in names if (scan := _the_scan(name, by_ending))}


def _with_more_folders(
    names: set[str], by_path: dict[str, list[str]], root: str | None, others_match: bool
) -> dict[str, str]:
    """Testing/Live/1 is not the scan Live/1 of Training, so the extra folders must fit."""
    by_start: dict[str, dict[str, str]] = defaultdict(dict)
    for name in names:
        parts = name.replace("\\", "/").split("/")
        for cut in range(1, len(parts)):
            if scan := _the_scan("/".join(parts[cut:]), by_path):
                by_start[_plain("/".join(parts[:cut]))][name] = scan
                break
    starts = list(by_start)
    if root is not None:
        folder = _plain(root).rpartition("/")[2]
        starts = [start for start in starts if start.rpartition("/")[2] == folder]
    elif others_match:
        return {}
    return by_start[starts[0]] if len(starts) == 1 else {}
