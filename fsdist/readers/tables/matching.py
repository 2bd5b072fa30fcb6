"""Which scan a name in a user's table stands for."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from fsdist.readers.discovery.suffixes import KNOWN, split_suffix, without_archive_suffix

_FORMULA_GUARD = re.compile(r"^'(?=[=+\-@])")  # as `export` writes such names to CSV

# For each name, the paths that it may mean.
_Readings = dict[str, tuple[str, str]]


def match_scans(
    names: Sequence[str], scans: Iterable[str], root: str | None = None
) -> list[str | None]:
    """Return the scan that each name stands for, or None where there is not exactly one.

    A name may differ in case, Unicode form and slashes, and have a file's suffix. It may start
    with the last folders of `root`, which the scans were ingested from. It may leave out folders
    if only one scan ends that way, and no name of the table gives its scan's path in full.
    """
    known = set(scans)
    found = {name: name for name in names if name in known}
    if len(found) < len(set(names)):
        readings = _readings(set(names))
        for spell in (str, _composed, _plain):
            by_path = defaultdict(list)
            for scan in known:
                by_path[spell(scan)].append(scan)
            found = _look_up(readings, by_path, spell) | found
        if root is not None:
            found = _look_up(_below(root, readings), by_path, _plain) | found
        # Where rows give whole paths, a short name is a whole path too, of a scan that is gone.
        if not found:
            found = _look_up(readings, _by_ending(by_path), _plain)
    return [found.get(name) for name in names]


def _composed(path: str) -> str:
    return unicodedata.normalize("NFC", path)


def _plain(path: str) -> str:
    parts = _composed(_composed(path).casefold()).replace("\\", "/").split("/")
    return "/".join(part.strip() for part in parts if part not in ("", "."))


def _readings(names: set[str]) -> _Readings:
    """A dot may start a suffix, or be part of the name, as in L1.old beside L1."""
    paths = {name: _FORMULA_GUARD.sub("", name).replace("\\", "/").rstrip("/") for name in names}
    suffixes = {name: split_suffix(path.rpartition("/")[2])[1] for name, path in paths.items()}
    shared = set(suffixes.values())
    # A scanner's own suffix shows by ending every name.
    is_own = len(names) > 1 and len(shared) == 1 and min(shared)[1:2].isalpha()
    return {
        name: (path, path[: -len(suffixes[name])] if is_own or suffixes[name] in KNOWN else path)
        for name, path in paths.items()
    }


def _look_up(
    readings: _Readings, by_path: dict[str, list[str]], spell: Callable[[str], str]
) -> dict[str, str]:
    found = {
        name: by_path.get(spell(whole)) or by_path.get(spell(stem), [])
        for name, (whole, stem) in readings.items()
    }
    return {name: scans[0] for name, scans in found.items() if len(scans) == 1}


def _below(root: str, readings: _Readings) -> _Readings:
    """Cut the end of `root` off names. siteB/scans/1 is not the scan 1 of siteA/scans."""
    spellings = (_plain(root).split("/"), _plain(without_archive_suffix(root)).split("/"))
    ends = {"/".join(folders[cut:]) + "/" for folders in spellings for cut in range(len(folders))}
    longest_first = sorted(ends, key=len, reverse=True)
    below = {}
    for name, paths in readings.items():
        whole, stem = map(_plain, paths)
        if end := next(filter(whole.startswith, longest_first), None):
            below[name] = whole.removeprefix(end), stem.removeprefix(end)
    return below


def _by_ending(by_path: dict[str, list[str]]) -> dict[str, list[str]]:
    by_ending: dict[str, list[str]] = defaultdict(list)
    for path, scans in by_path.items():
        while path := path.partition("/")[2]:
            by_ending[path] += scans
    return by_ending
