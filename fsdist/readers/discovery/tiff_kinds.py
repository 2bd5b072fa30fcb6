"""Telling numbered TIFF stacks from numbered B-scans, which only a file's header can."""

from operator import attrgetter

from fsdist.errors import ScanError
from fsdist.readers.discovery.numbering import name_form
from fsdist.readers.discovery.suffixes import TIFFS, split_suffix
from fsdist.readers.discovery.walking import File
from fsdist.readers.files import blaming, open_file
from fsdist.readers.limits import MIB

_SURELY_A_STACK_BYTES = 64 * MIB


class TiffKinds:
    """One header answers for all files of a like name and size, so a database costs a few."""

    def __init__(self) -> None:
        self._is_stack: dict[tuple[str, int], bool] = {}

    def without_stacks(self, folder_url: str, groups: list[list[File]]) -> list[list[File]]:
        return [group for group in groups if not self._are_stacks(folder_url, group)]

    def _are_stacks(self, folder_url: str, group: list[File]) -> bool:
        typical = sorted(group, key=attrgetter("size", "name"))[len(group) // 2]
        stem, suffix = split_suffix(typical.name)
        if suffix not in TIFFS:
            return False
        if typical.size > _SURELY_A_STACK_BYTES:
            return True
        kind = (name_form(stem), typical.size.bit_length())
        if kind not in self._is_stack:
            from fsdist.readers.formats.tiff import is_stack

            url = folder_url + typical.name
            try:
                with blaming(url), open_file(url, typical.size, only_header=True) as file:
                    self._is_stack[kind] = is_stack(file)
            except ScanError:
                return True  # so that each file gets a row of its own, with its own fault
        return self._is_stack[kind]
