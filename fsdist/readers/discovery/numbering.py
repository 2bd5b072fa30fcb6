"""Which images of a folder are the B-scans of a volume, and in what order."""

import re
from collections import defaultdict
from fnmatch import fnmatchcase
from itertools import pairwise
from typing import NamedTuple

from fsdist.profile.layout import FileLayout
from fsdist.readers.discovery.suffixes import IMAGES, split_suffix, volume_formats
from fsdist.readers.discovery.walking import File

# So few images with other names, beside many more B-scans, are previews or stray copies.
_MAX_STRAYS = 3

_NUMBER = re.compile(r"(\d+)")


class Series(NamedTuple):
    """B-scans in order. With a `problem`, the files that it concerns."""

    files: list[File]
    problem: str | None = None


def name_form(stem: str) -> str:
    """Return what the names of one series share: `scan_#` for `Scan_12`."""
    return _NUMBER.sub("#", stem).lower()


def numbered_images(files: list[File], layout: FileLayout) -> list[list[File]]:
    """Group a folder's numbered images by the form of their names.

    Images that are mostly named after volume files beside them are previews, and are left out.
    """
    volume_suffixes = volume_formats(layout).keys() - IMAGES
    wanted = layout.bscan_names and layout.bscan_names.lower()
    volumes = set()
    groups: dict[str, dict[File, str]] = defaultdict(dict)
    for file in files:
        stem, suffix = split_suffix(file.name)
        if suffix in volume_suffixes:
            volumes.add(stem)
        elif suffix in IMAGES and (not wanted or fnmatchcase(file.name.lower(), wanted)):
            groups["#" if stem.isdecimal() else name_form(stem)][file] = stem
    return [
        list(stems)
        for form, stems in groups.items()
        if "#" in form and 2 * len(volumes.intersection(stems.values())) < len(stems)
    ]


def bscan_series(groups: list[list[File]]) -> Series:
    """Choose the B-scans among `groups` of numbered images, and put them in order."""
    main, *others = sorted(groups, key=lambda group: (-len(group), min(group)))
    rivals = [group for group in others if len(group) > min(_MAX_STRAYS, len(main) // 3)]
    if rivals:
        return Series(
            [file for group in (main, *rivals) for file in group],
            f"the folder holds several series of images, such as {min(main).name} and "
            f"{min(rivals[0]).name}. Give each its own folder, or choose one in the scanner "
            'profile, as in bscan_names = "oct_*.png".',
        )
    numbered = sorted(zip(_positions(main), main, strict=True))
    files = [file for _, file in numbered]
    unreadable = (f"{file.name} {file.problem}" for file in files if file.problem)
    return Series(files, next(unreadable, None) or _numbering_problem(numbered))


def _positions(files: list[File]) -> list[int]:
    """Return the number in each name that counts the B-scans, not a date or a channel."""
    numbers = zip(*(_NUMBER.findall(file.name) for file in files), strict=True)
    candidates = [list(map(int, column)) for column in numbers]
    return max(reversed(candidates), key=lambda found: (len(set(found)), min(found) - max(found)))


def _numbering_problem(numbered: list[tuple[int, File]]) -> str | None:
    first, last = numbered[0][0], numbered[-1][0]
    gap = None
    for (number, file), (following, next_file) in pairwise(numbered):
        if number == following:
            return (
                f"{file.name} and {next_file.name} are both B-scan {number}. "
                "Keep one volume to a folder, and one file to a B-scan."
            )
        if gap is None and following > number + 1:
            gap = number + 1
    if gap is None:
        return None
    more = last - first - len(numbered)
    what, them = (f"and {more} more are", "them") if more else ("is", "it")
    return (
        f"B-scan {gap} {what} missing (found {first} to {last}). Copy {them} in and ingest again."
    )
