"""Which files of a folder are whole volumes, and which are the B-scans of one."""

import re
from collections import defaultdict
from collections.abc import Callable
from fnmatch import fnmatchcase
from operator import attrgetter
from typing import BinaryIO, NamedTuple

from fsdist.errors import ScanError
from fsdist.profile.layout import FileLayout
from fsdist.readers.discovery.numbering import name_form, numbering_problem, positions, step_of
from fsdist.readers.discovery.suffixes import DICOMS, IMAGES, TIFFS, split_suffix, volume_formats
from fsdist.readers.files import blaming
from fsdist.readers.limits import MIB
from fsdist.readers.storage.base import File, Storage

# So few images with other names, beside many more B-scans, are previews or stray copies.
_MAX_STRAYS = 3
_SURELY_A_STACK_BYTES = 64 * MIB
_DICOM_MARK, _DICOM_MARK_AT = b"DICM", 128

# Files that describe the image of their name. Any other is taken for what the image previews.
_SIDE_FILES = IMAGES | {
    *("", ".txt", ".json", ".xml", ".csv", ".tsv", ".yaml", ".yml", ".toml", ".ini", ".cfg"),
    *(".log", ".md5", ".sha1", ".sha256", ".xmp", ".meta", ".info", ".hdr", ".roi", ".bak"),
}
_AFTER_THE_NUMBERS = re.compile(r"(?<=\d)\D+$")

# Not even in µm do B-scans lie further apart, so such numbers are those of a sample.
_MAX_STEP_WITHOUT_UNIT = 100
_UNIT = re.compile(r"\d[ _]?([nuµμ]m|ms)", re.IGNORECASE)


class Series(NamedTuple):
    """The files of one volume: images in order, or DICOM files, which state their own."""

    files: list[File]
    problem: str | None = None
    is_dicom: bool = False
    step: float = 1


class Sorter:
    """Sorts the files of folders. One header answers for all files of a like name and size."""

    def __init__(self, storage: Storage, layout: FileLayout) -> None:
        self._storage, self._layout = storage, layout
        self._suffixes = volume_formats(layout).keys()
        self._answers: dict[tuple, str] = {}

    def sort(self, url: str, files: list[File]) -> tuple[list[File], Series | None]:
        """Return a folder's files that each hold a volume, and its series of B-scans."""
        if not self._storage.remote:
            self._answers.clear()  # headers are cheap here, so each folder speaks for itself
        dicom_volumes, frames = self._dicoms(url, files)
        groups = [group for group in self._numbered(files) if not self._are_stacks(url, group)]
        taken = {*dicom_volumes, *frames, *(file for group in groups for file in group)}
        volumes = dicom_volumes + [
            file for file in files if file not in taken and self._is_named_as_a_volume(file)
        ]
        if frames:
            return volumes, Series(sorted(frames), is_dicom=True)
        previews = all(len(group) == 1 for group in groups) and (volumes or len(groups) != 1)
        return volumes, None if previews else _in_order(groups)

    def _is_named_as_a_volume(self, file: File) -> bool:
        return split_suffix(file.name)[1] in self._suffixes or is_lost_folder(file)

    def _numbered(self, files: list[File]) -> list[list[File]]:
        """Group numbered images by the form of their names, without previews of other files."""
        wanted = self._layout.bscan_names and self._layout.bscan_names.lower()
        others = set()
        groups: dict[str, dict[File, str]] = defaultdict(dict)
        for file in files:
            stem, suffix = split_suffix(file.name)
            if suffix not in _SIDE_FILES and not wanted:
                others.add(_AFTER_THE_NUMBERS.sub("", stem))
            elif suffix in IMAGES and (not wanted or fnmatchcase(file.name.lower(), wanted)):
                groups[name_form(stem)][file] = stem

        def are_previews(stems: dict[File, str]) -> bool:
            named_after = (_AFTER_THE_NUMBERS.sub("", stem) in others for stem in stems.values())
            return bool(others) and 2 * sum(named_after) >= len(stems)

        return [list(g) for form, g in groups.items() if "#" in form and not are_previews(g)]

    def _are_stacks(self, url: str, group: list[File]) -> bool:
        typical = _typical(group)
        if split_suffix(typical.name)[1] not in TIFFS:
            return False
        return typical.size > _SURELY_A_STACK_BYTES or self._ask(url, typical, _tiff) != "bscan"

    def _dicoms(self, url: str, files: list[File]) -> tuple[list[File], list[File]]:
        """Return the DICOM files that hold volumes, and those of a series of single frames."""
        groups = defaultdict(list)
        for file in files:
            if _may_be_dicom(file):
                groups[_kind(file)].append(file)
        volumes, frames = [], []
        for group in groups.values():
            typical = _typical(group)
            by_suffix = split_suffix(typical.name)[1] in DICOMS
            answer = self._ask(url, typical, _dicom if by_suffix else _marked_dicom)
            if answer == "bscan":
                frames += group
            elif answer != "other":
                volumes += group
        return (volumes, frames) if len(frames) > 1 else (volumes, [])

    def _ask(self, url: str, file: File, question: Callable[[BinaryIO], str]) -> str:
        kind = _kind(file)
        if kind not in self._answers:
            url += file.name
            try:
                with blaming(url), self._storage.open(url, file.size, in_parts=True) as opened:
                    self._answers[kind] = question(opened)
            except ScanError:
                return "unreadable"  # so that each file gets a row of its own, with its own fault
        return self._answers[kind]


def is_lost_folder(file: File) -> bool:
    """A dangling link with no suffix most likely stood for a folder of scans."""
    return bool(file.problem) and "." not in file.name


def _typical(group: list[File]) -> File:
    return sorted(group, key=attrgetter("size", "name"))[len(group) // 2]


def _kind(file: File) -> tuple[str, int]:
    return name_form(file.name), file.size.bit_length()


def _may_be_dicom(file: File) -> bool:
    """DICOM files often have no suffix, or a UID for a name."""
    suffix = split_suffix(file.name)[1]
    if suffix in DICOMS:
        return True
    bare = not suffix or suffix[1:].isdecimal()
    return bare and file.name[0] != "." and file.size > _DICOM_MARK_AT and not file.problem


def _tiff(file: BinaryIO) -> str:
    from fsdist.readers.volumes.formats.tiff import is_stack

    return "volume" if is_stack(file) else "bscan"


def _marked_dicom(file: BinaryIO) -> str:
    is_marked = file.read(_DICOM_MARK_AT + len(_DICOM_MARK)).endswith(_DICOM_MARK)
    file.seek(0)
    return _dicom(file) if is_marked else "other"


def _dicom(file: BinaryIO) -> str:
    from fsdist.readers.images.dicom import count_frames

    return ("other", "bscan", "volume")[min(2, count_frames(file))]


def _in_order(groups: list[list[File]]) -> Series:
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
    numbers = positions([split_suffix(file.name)[0] for file in main])
    numbered = sorted(zip(numbers, main, strict=True))
    files = [file for _, file in numbered]
    unreadable = (f"{file.name} {file.problem}" for file in files if file.problem)
    problem = next(unreadable, None) or numbering_problem([(n, f.name) for n, f in numbered])
    step = 1 if problem else float(step_of(sorted(numbers)))
    if step > _MAX_STEP_WITHOUT_UNIT and not _UNIT.search(files[0].name):
        problem = (
            f"B-scans are missing: {files[0].name}, {files[1].name} and the rest count in steps "
            f"of {step:g}. Copy the others in, or number these 1, 2, 3 if they are all."
        )
    return Series(files, problem, step=step)
