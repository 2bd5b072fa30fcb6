"""The files in a zip or tar archive, read in place. Nothing is unpacked under a name."""

import bz2
import gzip
import io
import lzma
import os
import stat
import tarfile
import tempfile
import threading
import weakref
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice
from typing import IO, Any, BinaryIO

from fsdist.errors import ScanError
from fsdist.readers.limits import GIB, MAX_ARCHIVE_FILES, MAX_PACKED_TAR_BYTES, MIB
from fsdist.readers.storage.base import File, Folder, Storage, in_folders
from fsdist.readers.storage.ranges import file_of

_IN_MEMORY_BYTES = 64 * MIB
_BYTES_PER_FILE = 50_000  # so that a first look unpacks a few hundred MB at most
_TAR_PACKINGS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_ZIP_ENCRYPTED, _ZIP_UTF8 = 0x1, 0x800
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_NOT_A_FILE = "is a link or another special entry of the archive. Unpack the archive."

# Given whether only a little will be read, opens one file of an archive.
_Opener = Callable[[bool], BinaryIO]
_Entries = Iterator[tuple[File, _Opener]]

# A worker gets many batches from one archive, and should read its index once.
_latest: dict[tuple[int, str, File], "Archive"] = {}
_opening = threading.Lock()


def open_archive(storage: Storage, url: str) -> "Archive":
    file = storage.file(url)
    if file is None:
        raise FileNotFoundError(url)
    key = os.getpid(), url, file  # a forked process would share the file's position
    with _opening:
        if key not in _latest:
            _latest.clear()
            _latest[key] = Archive(storage, url, file)
        return _latest[key]


class Archive(Storage):
    """With `most`, a tar's index stops after about so many files, for a first look."""

    def __init__(self, storage: Storage, url: str, file: File, most: int | None = None) -> None:
        self._root = url + "/"
        stream = storage.open(url, file.size, in_parts=True)
        weakref.finalize(self, stream.close)
        start = stream.read(8)
        stream.seek(0)
        unpack = next((how for mark, how in _TAR_PACKINGS.items() if start.startswith(mark)), None)
        is_zip = start.startswith(b"PK")
        self.seeks = not is_zip and not unpack
        entries = _zip_entries(stream) if is_zip else _tar_entries(stream, unpack, most)
        self._folders: dict[str, dict[str, tuple[File, _Opener]]] = defaultdict(dict)
        for count, (member, opener) in enumerate(islice(entries, MAX_ARCHIVE_FILES + 1)):
            if count == MAX_ARCHIVE_FILES:
                raise ScanError(f"it is past the limit of {MAX_ARCHIVE_FILES:,} files. Unpack it.")
            # A part that leads upwards starts with a dot, and is passed over as hidden.
            parts = [part for part in member.name.split("/") if part not in ("", ".")] or ["."]
            folder = "".join(f"{part}/" for part in parts[:-1])
            self._folders[folder][parts[-1]] = member._replace(name=parts[-1]), opener

    def file(self, url: str) -> File | None:
        entry = self._entry(url)
        return entry and entry[0]

    def files_in(self, url: str) -> list[File]:
        return [file for file, _ in self._folders.get(url.removeprefix(self._root), {}).values()]

    def paths(self, url: str) -> list[str]:
        """Return the paths of all files below a folder, from there on."""
        top = url.removeprefix(self._root)
        below = ((path, names) for path, names in self._folders.items() if path.startswith(top))
        return sorted(path[len(top) :] + name for path, names in below for name in names)

    def walk(self, url: str, most: int | None = None) -> Iterator[Folder]:
        found = ((path, self.file(url + path)) for path in self.paths(url)[:most])
        return in_folders(file._replace(name=path) for path, file in found if file)

    def open(self, url: str, size: int, *, in_parts: bool = False) -> BinaryIO:
        entry = self._entry(url)
        if entry is None:
            raise FileNotFoundError(url)
        return entry[1](in_parts)

    def _entry(self, url: str) -> tuple[File, _Opener] | None:
        folder, slash, name = url.removeprefix(self._root).rpartition("/")
        return self._folders.get(folder + slash, {}).get(name)


def _zip_entries(stream: BinaryIO) -> _Entries:
    archive = zipfile.ZipFile(stream)

    def opener(info: zipfile.ZipInfo) -> _Opener:
        def opened(in_parts: bool) -> BinaryIO:
            if info.file_size <= _IN_MEMORY_BYTES and not in_parts:
                return io.BytesIO(archive.read(info))
            return file_of(_Unpacked(archive.open(info)).read_at, 0, info.file_size)

        return opened

    for info in archive.infolist():
        name = info.filename
        if not info.flag_bits & _ZIP_UTF8:  # macOS writes UTF-8 without saying so
            name = info.orig_filename.encode("cp437").decode(errors="surrogateescape")
        name = name.replace("\\", "/")  # as Windows PowerShell writes them
        if not name.endswith("/"):
            yield File(name, info.file_size, f"{info.CRC:08x}", _zip_problem(info)), opener(info)


def _zip_problem(info: zipfile.ZipInfo) -> str | None:
    if info.flag_bits & _ZIP_ENCRYPTED:
        return "is encrypted. Unpack the archive with its password."
    if info.compress_type not in _ZIP_METHODS:
        return f"is packed by zip's method {info.compress_type}, which fsdist lacks. Unpack it."
    return _NOT_A_FILE if stat.S_ISLNK(info.external_attr >> 16) else None


def _tar_entries(stream: BinaryIO, unpack: Callable | None, most: int | None) -> _Entries:
    read_at = _Unpacked(unpack(stream)).read_at if unpack else _Shared(stream).read_at

    def opener(offset: int, size: int) -> _Opener:
        return lambda in_parts: file_of(read_at, offset, size)

    places: dict[str, tuple[int, int]] = {}
    with tarfile.open(fileobj=file_of(read_at, 0, 2**62), mode="r:", encoding="utf-8") as archive:
        end = 0
        for info in islice(archive, most):
            if unpack and info.offset_data + info.size > MAX_PACKED_TAR_BYTES:
                raise ScanError(
                    f"unpacked, it is past the limit of {MAX_PACKED_TAR_BYTES // GIB} GiB for a "
                    "compressed tar. Unpack it, or use a zip or a plain tar."
                )
            if info.isreg() and not info.issparse():
                places[info.name] = info.offset_data, info.size
            elif info.islnk() and info.linkname in places:
                places[info.name] = places[info.linkname]
            if info.name in places:
                offset, size = places[info.name]
                yield File(info.name, size, f"{info.mtime}-{offset}"), opener(offset, size)
            elif not info.isdir():
                yield File(info.name, 0, "", _NOT_A_FILE), opener(0, 0)
            end = archive.offset
            if most and unpack and end > most * _BYTES_PER_FILE and len(places) > 1:
                return
        if most:
            return
        # tarfile takes a missing or damaged header for the end, and says nothing.
        if read_at(end, tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise ScanError(f"it is cut short or damaged after {end:,} bytes. Copy it in again.")
        while unpack and read_at(end, MIB):  # the checksum comes last
            end += MIB


class _Shared:
    """One open file that several threads read."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._lock = file, threading.RLock()

    def read_at(self, position: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(position)
            return self._file.read(size)


class _Unpacked(_Shared):
    """A compressed stream, kept in a nameless file as far as it was read, so that it can seek."""

    def __init__(self, packed: IO[bytes]) -> None:
        super().__init__(tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES))  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._packed = packed

    def read_at(self, position: int, size: int) -> bytes:
        with self._lock:
            length = self._file.seek(0, io.SEEK_END)
            while length < position + size and (piece := self._packed.read(MIB // 4)):
                length += self._file.write(piece)
            return super().read_at(position, size)
