"""What a source holds: one input for each scan, and the files that were passed over."""

import hashlib
from collections.abc import Callable, Iterable
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from fsdist.errors import FsdistError
from fsdist.locations import Location, absolute, filesystem
from fsdist.profile.layout import FileLayout
from fsdist.readers.discovery.numbering import bscan_series, numbered_images
from fsdist.readers.discovery.suffixes import (
    IMAGES,
    PRINTS,
    ZARR,
    ZARR_MARKERS,
    split_suffix,
    volume_formats,
)
from fsdist.readers.discovery.tiff_kinds import TiffKinds
from fsdist.readers.discovery.walking import File, Folder, single_file, walk
from fsdist.readers.files import readable
from fsdist.readers.limits import MAX_INPUTS


class Input(NamedTuple):
    """One scan's file, or its folder, whose `url` then ends in a slash.

    `size` is in bytes on disk. `stamp` changes when the files do, but not when they move.
    """

    scan: str
    url: str
    size: int
    stamp: str
    problem: str | None = None


class Listing(NamedTuple):
    """Inputs sorted by name. `passed_over` are paths below `root`; folders end in a slash."""

    root: str
    inputs: list[Input]
    passed_over: list[str]
    whole: bool = True
    """Whether these are all the inputs below `root`, and not one file among others."""


class _Contents(NamedTuple):
    path: str
    inputs: list[Input]
    passed_over: list[str]
    whole: File  # all of the folder's files as one, in case it is part of a zarr array


# Given the URL that a folder's path follows, and the folder: its inputs and the files they use.
_Finder = Callable[[str, Folder], tuple[list[Input], list[File]]]


def find_prints(source: Location) -> Listing:
    """List the prints in a folder, to any depth, or the one that `source` is."""
    return _find(source, PRINTS, lambda base, folder: _files_as_inputs(base, folder, PRINTS))


def find_volumes(source: Location, layout: FileLayout) -> Listing:
    """List the volumes in a folder, to any depth, or the one that `source` is."""
    suffixes = frozenset(volume_formats(layout))
    tiffs = TiffKinds()

    def volumes_in(base: str, folder: Folder) -> tuple[list[Input], list[File]]:
        groups = tiffs.without_stacks(base + folder.path, numbered_images(folder.files, layout))
        images = {file.name for group in groups for file in group}
        others = folder._replace(files=[f for f in folder.files if f.name not in images])
        inputs, used = _files_as_inputs(base, others, suffixes)
        lone_images = all(len(group) == 1 for group in groups)
        if lone_images and (inputs or not folder.path or len(groups) != 1):
            return inputs, used
        series = bscan_series(groups)
        return [*inputs, _folder_input(base, folder.path, *series)], used + series.files

    return _find(source, suffixes | IMAGES | {ZARR}, volumes_in)


def _find(source: Location, suffixes: frozenset[str], inputs_in: _Finder) -> Listing:
    fs, path = filesystem(source)
    root = absolute(source)
    if file := single_file(fs, path):
        root = root.rpartition("/")[0]
        folders: Iterable[Folder] = [Folder("", [file])]
    elif not fs.exists(path):
        raise FsdistError(f"{source}: no such file or folder.")
    else:
        folders = walk(fs, path)
    found = _survey(root.rstrip("/") + "/", folders, inputs_in, with_zarr=ZARR in suffixes)
    inputs = sorted((one for contents in found for one in contents.inputs), key=lambda i: i[:2])
    passed_over = sorted(readable(name) for contents in found for name in contents.passed_over)
    if not inputs:
        seen = f"{len(passed_over):,} passed over, such as {passed_over[0]}" if passed_over else ""
        raise FsdistError(
            f"{source} holds no scans ({seen or 'it is empty'}). "
            f"fsdist reads {', '.join(sorted(suffixes))}"
            + ("; images must be the numbered B-scans of a folder." if ZARR in suffixes else ".")
        )
    named = groupby(inputs, attrgetter("scan"))
    return Listing(root, [_only(root, list(same)) for _, same in named], passed_over, not file)


def _survey(
    base: str, folders: Iterable[Folder], inputs_in: _Finder, with_zarr: bool
) -> list[_Contents]:
    """Sum up each folder as it comes, so that the names of all B-scans are never held at once."""
    found: list[_Contents] = []
    count = 0
    for folder in folders:
        path = folder.path
        whole = File(path, *_size_and_stamp(folder.files if with_zarr else []))
        if not path and folder.passed_over:
            raise FsdistError(f"{base} is a store. Give the source first and the store second.")
        if not path and folder.problem:
            raise FsdistError(f"{base.rstrip('/')}: {folder.problem}")
        if folder.passed_over:
            _take_below(found, path)
            inputs, passed_over = [], [path]
        elif folder.problem:
            inputs, passed_over = [_folder_input(base, path, [], folder.problem)], []
        elif with_zarr and any(file.name in ZARR_MARKERS for file in folder.files):
            parts = [whole, *(contents.whole for contents in _take_below(found, path))]
            parts = [part._replace(name=part.name.removeprefix(path)) for part in parts]
            whole = File(path, *_size_and_stamp(parts))
            inputs, passed_over = [_folder_input(base, path, parts)], []
        else:
            inputs, used = inputs_in(base, folder)
            unused = {file.name for file in folder.files} - {file.name for file in used}
            passed_over = [path + name for name in unused]
        found.append(_Contents(path, inputs, passed_over, whole))
        count += len(inputs)
        if count > MAX_INPUTS:
            raise FsdistError(f"{base} holds over {MAX_INPUTS:,} scans. Ingest it in parts.")
    return found


def _take_below(found: list[_Contents], path: str) -> list[_Contents]:
    taken = []
    while found and found[-1].path.startswith(path):
        taken.append(found.pop())
    return taken


def _files_as_inputs(
    base: str, folder: Folder, suffixes: frozenset[str]
) -> tuple[list[Input], list[File]]:
    inputs, used = [], []
    for file in folder.files:
        stem, suffix = split_suffix(file.name)
        # A dangling link with no suffix most likely stood for a folder of scans.
        if suffix in suffixes or (file.problem and "." not in file.name):
            problem = file.problem and readable(f"{file.name} {file.problem}")
            stamp = f"{file.size}-{file.version}".replace('"', "")
            url = base + folder.path + file.name
            inputs.append(Input(readable(folder.path + stem), url, file.size, stamp, problem))
            used.append(file)
    return inputs, used


def _folder_input(base: str, path: str, files: list[File], problem: str | None = None) -> Input:
    scan = path[:-1] or base[:-1].rpartition("/")[2]
    if scan.lower().endswith(ZARR):
        scan = scan[: -len(ZARR)]
    return Input(
        readable(scan), base + path, *_size_and_stamp(files), problem and readable(problem)
    )


def _size_and_stamp(files: list[File]) -> tuple[int, str]:
    lines = sorted([f"{name}/{size}/{version}" for name, size, version, _ in files])
    digest = hashlib.sha256("\n".join(lines).encode(errors="surrogatepass"))
    return sum(file.size for file in files), digest.hexdigest()[:20]


def _only(root: str, same_name: list[Input]) -> Input:
    """Return the one input of a name, or a failed one where several claim it."""
    if len(same_name) == 1:
        return same_name[0]
    names = (readable(one.url.removeprefix(root).lstrip("/") or "./") for one in same_name)
    return same_name[0]._replace(
        size=sum(one.size for one in same_name),
        stamp="+".join(one.stamp for one in same_name),
        problem=f"{' and '.join(names)} would be scans of one name. Rename or remove one.",
    )
