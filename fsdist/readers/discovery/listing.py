"""What a source holds: one input for each scan, and the files that were passed over."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from fsdist.errors import FsdistError, ScanError
from fsdist.locations import Location, absolute, filesystem
from fsdist.profile.layout import FileLayout
from fsdist.readers.discovery.inputs import Input, Inputs, in_order
from fsdist.readers.discovery.numbering import name_form
from fsdist.readers.discovery.series import Sorter, is_lost_folder
from fsdist.readers.discovery.suffixes import (
    ARCHIVES,
    IMAGES,
    PRINTS,
    ZARR,
    ZARR_MARKERS,
    split_suffix,
    volume_formats,
    without_archive_suffix,
)
from fsdist.readers.files import blaming, readable
from fsdist.readers.limits import MAX_INPUTS
from fsdist.readers.storage import storage_of
from fsdist.readers.storage.base import File, Folder, Storage, UnsortedKeys
from fsdist.readers.storage.bucket import Bucket

__all__ = ["Input", "Listing", "find_prints", "find_volumes", "stamp_now"]

_PEERS = 8  # enough that one of them shows a finger, and few beside a batch of prints


class Listing(NamedTuple):
    """Inputs sorted by name. `passed_over` are paths below `root`; folders end in a slash."""

    root: str
    inputs: Sequence[Input]
    passed_over: list[str]
    whole: bool = True
    """Whether these are all the inputs below `root`, and not one file among others."""


class Source(NamedTuple):
    """A folder or an archive at `root`, or only one `file` in that folder."""

    storage: Storage
    root: str
    file: File | None = None
    archive: str | None = None


# Given the URL that a folder's path follows, and the folder: its inputs and the files they use.
_Finder = Callable[[str, Folder], tuple[list[Input], list[File]]]


def find_prints(source: Location | Source, most: int | None = None) -> Listing:
    """List the prints in a folder or an archive, to any depth, or the one that `source` is."""
    return _find(open_source(source), PRINTS, _prints_in, most)


def find_volumes(source: Location | Source, layout: FileLayout, most: int | None = None) -> Listing:
    """List the volumes in a folder or an archive, to any depth, or the one that `source` is.

    With `most`, only about so many files are looked at.
    """
    opened = open_source(source)
    finder = partial(_volumes_in, Sorter(opened.storage, layout))
    return _find(opened, frozenset(volume_formats(layout)) | IMAGES | {ZARR}, finder, most)


def stamp_now(one: Input, layout: FileLayout) -> str | None:
    """Return the stamp that a listing would now give an input, or None if its files are gone."""
    try:
        storage = storage_of(one.url, one.archive)
        if not one.url.endswith("/"):
            file = storage.file(one.url)
            return file and _stamp(file)
        files = storage.files_in(one.url)
    except (FileNotFoundError, NotADirectoryError):
        return None
    if is_zarr(files):
        return find_volumes(Source(storage, one.url[:-1]), layout).inputs[0].stamp
    _, series = Sorter(storage, layout).sort(one.url, files)
    return series and _size_and_stamp(series.files)[1]


def is_zarr(files: list[File]) -> bool:
    return any(file.name in ZARR_MARKERS for file in files)


def open_source(source: Location | Source, most: int | None = None) -> Source:
    """Find out what `source` is. With `most`, only the start of a tar archive is looked at."""
    if isinstance(source, Source):
        return source
    url = absolute(source).replace(os.sep, "/")
    storage = storage_of(url)
    file = storage.file(url)
    if file is None:
        fs, path = filesystem(source)
        if not fs.exists(path):
            raise FsdistError(f"{source}: no such file or folder.")
        return Source(storage, url)
    if split_suffix(file.name)[1] not in ARCHIVES:
        return Source(storage, url.rpartition("/")[0], file)
    from fsdist.readers.storage.archives import Archive

    try:
        with blaming(url):
            archive = Archive(storage, url, file, most) if most else storage_of(url, url)
            return Source(archive, url, archive=url)
    except ScanError as error:
        raise FsdistError(str(error)) from error


def _find(
    source: Source, suffixes: frozenset[str], inputs_in: _Finder, most: int | None = None
) -> Listing:
    storage, root, file, archive = source
    base = root.rstrip("/") + "/"
    survey = _Survey(base, inputs_in, with_zarr=ZARR in suffixes)
    try:
        found = survey.of([Folder("", [file])] if file else storage.walk(base, most))
    except UnsortedKeys:  # as S3 Express sends them
        survey = _Survey(base, inputs_in, with_zarr=ZARR in suffixes)
        found = survey.of(Bucket(sorts=True).walk(base, most))
    if archive:
        found = (one._replace(archive=archive) for one in found)
    inputs = Inputs(_only(root, list(same)) for _, same in groupby(found, attrgetter("scan")))
    passed_over = sorted(map(readable, survey.passed_over))
    if not inputs:
        raise FsdistError(_nothing_in(base + file.name if file else root, passed_over, suffixes))
    return Listing(root, inputs, passed_over, not file)


def _nothing_in(url: str, passed_over: list[str], suffixes: frozenset[str]) -> str:
    seen = f"{len(passed_over):,} passed over, such as {passed_over[0]}" if passed_over else ""
    archives = [name for name in passed_over if split_suffix(name)[1] in ARCHIVES]
    return (
        f"{url} holds no scans ({seen or 'it is empty'}). "
        f"fsdist reads {', '.join(sorted(suffixes))}"
        + ("; images must be the numbered B-scans of a folder." if ZARR in suffixes else ".")
        + (f" To read {archives[0]}, give that archive as the source." if archives else "")
    )


class _Survey:
    """Sums up each folder as it comes, so that the names of all files are never held at once."""

    def __init__(self, base: str, inputs_in: _Finder, with_zarr: bool) -> None:
        self._base, self._inputs_in, self._with_zarr = base, inputs_in, with_zarr
        self.passed_over: list[str] = []
        # Folders that turned out to be one array or none of the source, after their contents came.
        self._closed: set[str] = set()
        # For each unfinished folder, the bytes below it and the sum of their folders' stamps.
        self._below: dict[str, tuple[int, int]] = {}

    def of(self, folders: Iterable[Folder]) -> Iterator[Input]:
        """Go through all `folders` now, and return their inputs by name."""
        return filter(self._stands, in_order(self._inputs(folders)))

    def _inputs(self, folders: Iterable[Folder]) -> Iterator[Input]:
        count, latest = 0, ""
        for folder in folders:
            path, url = folder.path, self._base + folder.path
            if not path and folder.passed_over:
                raise FsdistError(f"{url} is a store. Give the source first and the store second.")
            if not path and folder.problem:
                raise FsdistError(f"{url.rstrip('/')}: {folder.problem}")
            whole = self._with_all_below(folder) if self._with_zarr else []
            is_array = self._with_zarr and is_zarr(folder.files)
            if folder.passed_over or is_array:
                self._closed.update([url] if latest.startswith(url) else [])
                while self.passed_over and self.passed_over[-1].startswith(path):
                    self.passed_over.pop()
            if folder.passed_over:
                self.passed_over.append(path)
                continue
            if folder.problem or is_array:
                inputs = [_folder_input(self._base, path, whole, folder.problem)]
            else:
                inputs, used = self._inputs_in(self._base, folder)
                self.passed_over += [path + file.name for file in set(folder.files) - set(used)]
            count, latest = count + len(inputs), inputs[-1].url if inputs else latest
            if count > MAX_INPUTS:
                raise FsdistError(f"{self._base} holds over {MAX_INPUTS:,} scans. Ingest in parts.")
            yield from inputs

    def _with_all_below(self, folder: Folder) -> list[File]:
        """Return a folder's files, and one that stands for its folders, as a zarr array has."""
        size, stamps = self._below.pop(folder.path, (0, 0))
        files = [*folder.files, File("/", size, str(stamps))]
        if folder.path:
            above, slash, name = folder.path[:-1].rpartition("/")
            size, stamp = _size_and_stamp([*files, File(f"../{name}", 0, "")])
            sizes, stamps = self._below.get(above + slash, (0, 0))
            self._below[above + slash] = sizes + size, stamps + int(stamp, 16)
        return files

    def _stands(self, one: Input) -> bool:
        above = one.url.rstrip("/")
        while self._closed and len(above) >= len(self._base):
            above = above.rpartition("/")[0]
            if above + "/" in self._closed:
                return False
        return True


def _volumes_in(sorter: Sorter, base: str, folder: Folder) -> tuple[list[Input], list[File]]:
    files, series = sorter.sort(base + folder.path, folder.files)
    inputs = [_file_input(base, folder.path, file) for file in files]
    if series is None or (len(series.files) == 1 and not folder.path):
        return inputs, files
    inputs.append(_folder_input(base, folder.path, series.files, series.problem))
    return inputs, files + series.files


def _prints_in(base: str, folder: Folder) -> tuple[list[Input], list[File]]:
    files = [f for f in folder.files if split_suffix(f.name)[1] in PRINTS or is_lost_folder(f)]
    series = defaultdict(list)
    for file in sorted(files):
        series[name_form(file.name)].append(file)
    inputs = []
    for members in series.values():
        count = min(len(members), _PEERS) if len(members) > 1 else 0
        peers = tuple(members[n * (len(members) - 1) // (count - 1)].name for n in range(count))
        inputs += [_file_input(base, folder.path, file, peers) for file in members]
    return inputs, files


def _file_input(base: str, path: str, file: File, peers: tuple[str, ...] = ()) -> Input:
    stem, suffix = split_suffix(file.name)
    scan = readable(path + (file.name if suffix[1:].isdecimal() else stem))
    problem = file.problem and readable(f"{file.name} {file.problem}")
    return Input(scan, base + path + file.name, file.size, _stamp(file), problem, None, peers)


def _folder_input(base: str, path: str, files: list[File], problem: str | None = None) -> Input:
    scan = path[:-1] or without_archive_suffix(base[:-1]).rpartition("/")[2]
    if scan.lower().endswith(ZARR):
        scan = scan[: -len(ZARR)]
    return Input(
        readable(scan), base + path, *_size_and_stamp(files), problem and readable(problem)
    )


def _stamp(file: File) -> str:
    return f"{file.size}-{file.version}"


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
