"""A store's own folder: its marker and its small files."""

import json
import time
import uuid
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import psutil
from fsspec import AbstractFileSystem

from fsdist.errors import FsdistError
from fsdist.locations import (
    HOST,
    Location,
    absolute,
    close_to_others,
    filesystem,
    make_folder,
    write_file,
)

FORMAT_VERSION = 2
MARKER = "fsdist.json"
TWIN = ".twin"
FILES_AT_ONCE = 16  # hides the latency of S3, and that of syncing a disk

Kind = Literal["oct", "prints"]
KINDS: dict[Kind, str] = {"oct": "OCT volumes", "prints": "prints"}
_CLUTTER = {"Thumbs.db", "desktop.ini", "lost+found"}


class MarkerLost(FsdistError):
    """A folder has a store's records, but nothing sound says that it is one."""


@dataclass(frozen=True)
class Store:
    """One collection, of OCT volumes or of prints. It is cheap to send to a worker."""

    url: str
    kind: Kind

    @classmethod
    def open(cls, location: "Location | Store", kind: Kind | None = None) -> "Store":
        """Open an existing store, which must hold `kind` if that is given."""
        store = location if isinstance(location, Store) else cls._find(location)
        if store is None:
            raise FsdistError(f"{location} is not a store. Make one with `fsdist ingest`.")
        if kind is not None and kind != store.kind:
            raise FsdistError(
                f"{store.url} holds {KINDS[store.kind]}, but this needs a store of {KINDS[kind]}."
            )
        return store

    @classmethod
    def open_or_plan(cls, location: Location, kind: Kind) -> "Store":
        """Open a store, or check that `create` could make one there. Nothing is written."""
        if found := cls._find(location):
            return cls.open(found, kind)
        store = cls(absolute(location), kind)
        names = {name.rpartition("/")[2] for name in store.keys("")}
        # Another run may have made the store a moment ago.
        if MARKER not in names and any(not name.startswith(".") for name in names - _CLUTTER):
            raise FsdistError(f"{location} is not a store and is not empty. Name a new folder.")
        return store

    @classmethod
    def _find(cls, location: Location) -> Self | None:
        place = cls(absolute(location), "oct")
        try:
            marker = place.marker()
            # In this order, since another run may make the store between the two looks.
            if marker is None and place.keys("records/ingest") and not (marker := place.marker()):
                raise MarkerLost(
                    f"{location}/{MARKER} is missing or damaged. `fsdist verify` writes it anew."
                )
        except FsdistError:
            raise
        except NotADirectoryError:
            raise FsdistError(f"{location} is a file, but a store is a folder.") from None
        except Exception as error:  # botocore's errors share no base with OSError
            raise FsdistError(f"{location} cannot be reached: {error}") from None
        return cls(place.url, marker["kind"]) if marker else None

    def marker(self, names: Iterable[str] = (MARKER, MARKER + TWIN)) -> dict[str, Any] | None:
        """Return the first sound marker, which says what the store is."""
        for name in names:
            try:
                marker = json.loads(self.read(name))
                version, is_sound = (
                    marker["format"],
                    marker["format"] > 0 and marker["kind"] in KINDS,
                )
            except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
                if not self.is_local and "bucket does not exist" in str(error):
                    raise FsdistError(f"{self.url}: no such bucket.") from None
                continue
            if version > FORMAT_VERSION:
                raise FsdistError(
                    f"{self.url} has store format {version}, and this fsdist reads formats up to "
                    f"{FORMAT_VERSION}. Upgrade fsdist."
                )
            if is_sound and "id" in marker:
                return marker
        return None

    def create(self) -> None:
        """Make the store ready to be written to: there, closed to others, and of this format."""
        if self.is_local:
            make_folder(self.url)
            close_to_others(self.url)
        marker = self.marker() or {"kind": self.kind, "id": uuid.uuid4().hex}
        if marker.get("format") != FORMAT_VERSION:
            self.write_marker(marker | {"format": FORMAT_VERSION})

    def write_marker(self, marker: dict[str, Any]) -> None:
        for name in (MARKER, MARKER + TWIN):
            write_file(f"{self.url}/{name}", json.dumps(marker).encode())

    def identity(self) -> str:
        """Name the store in a way that outlasts a move."""
        return (self.marker() or {})["id"]

    def require_in_reach(self) -> None:
        """Stop a worker that sees another disk or endpoint from calling the scans damaged."""
        if not any(self.fs.exists(self.path(name)) for name in (MARKER, MARKER + TWIN)):
            cure = (
                "Put the store on a shared file system or on S3."
                if self.is_local
                else "Give the workers the same AWS_ENDPOINT_URL and keys."
            )
            raise FsdistError(f"A worker cannot see {self.url}. {cure}")

    @property
    def fs(self) -> AbstractFileSystem:
        return filesystem(self.url)[0]

    @property
    def is_local(self) -> bool:
        return not self.url.startswith("s3://")

    @property
    def scratch(self) -> str:
        """Where files grow on a disk until they are whole."""
        return f"{self.url}/unfinished"

    def path(self, key: str) -> str:
        """Return the place of `key` as `fs` spells it."""
        return f"{self.url.removeprefix('s3://')}/{key}".rstrip("/")

    def keys(self, folder: str) -> list[str]:
        """Return the keys that lie directly in `folder`, in order."""
        try:
            paths = self.fs.ls(self.path(folder), detail=False)
        except FileNotFoundError:
            return []
        start = len(self.path("")) + 1
        return sorted({path[start:].rstrip("/") for path in paths} - {folder})

    def read(self, key: str) -> bytes:
        return self.fs.cat_file(self.path(key))

    def read_if_there(self, key: str) -> bytes | None:
        try:
            return self.read(key)
        except FileNotFoundError:
            return None

    def read_range(self, key: str, start: int, length: int) -> memoryview:
        """Return part of a file. It is shorter than `length` if the file is."""
        if self.is_local:
            content = np.empty(length, np.uint8).data  # which the caller may then write to
            with open(self.path(key), "rb") as file:
                file.seek(start)
                return content[: file.readinto(content)]
        try:
            return memoryview(self.fs.cat_file(self.path(key), start=start, end=start + length))
        except OSError as error:
            if "InvalidRange" in str(error.__cause__):  # S3's answer to a read past the end
                return memoryview(b"")
            raise

    def write(self, key: str, content: bytes | memoryview) -> None:
        write_file(f"{self.url}/{key}", content, self.scratch)

    def delete(self, keys: Iterable[str]) -> None:
        """Delete files. Another run may have done so already."""

        def delete_one(key: str) -> None:
            with suppress(FileNotFoundError):
                self.fs.rm_file(self.path(key))

        with ThreadPoolExecutor(1 if self.is_local else FILES_AT_ONCE) as pool:
            list(pool.map(delete_one, keys))

    def sweep_unfinished(self, idle_seconds: float = 600) -> None:
        """Delete what killed runs left half written: at once if we can tell, else when idle."""
        for file in Path(self.scratch).glob("*") if self.is_local else ():
            with suppress(OSError):
                if _has_no_writer(file.name) or time.time() - file.stat().st_mtime > idle_seconds:
                    file.unlink()


def _has_no_writer(name: str) -> bool:
    host, *rest = name.lstrip(".").split("-")
    try:
        if len(rest) != 2:
            return True
        return host == HOST and psutil.Process(int(rest[0])).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
    except (psutil.AccessDenied, ValueError):
        return False
