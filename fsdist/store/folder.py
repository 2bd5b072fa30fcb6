"""A store's own folder: its marker, its scanner profile and its small files."""

import json
import os
import time
import uuid
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from fsspec import AbstractFileSystem

from fsdist.errors import FsdistError
from fsdist.locations import Location, absolute, filesystem, is_local, write_file

FORMAT_VERSION = 1
MARKER = "fsdist.json"

Kind = Literal["oct", "prints"]
_CONTENTS = {"oct": "OCT volumes", "prints": "prints"}
_CLUTTER = {"Thumbs.db", "desktop.ini", "lost+found"}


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
        if kind not in (None, store.kind):
            raise FsdistError(
                f"{store.url} holds {_CONTENTS[store.kind]}, "
                f"but this needs a store of {_CONTENTS[kind]}."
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
        fs, path = filesystem(location)
        try:
            marker = json.loads(fs.cat_file(f"{path}/{MARKER}"))
            version, kind = marker["format"], marker["kind"]
        except FileNotFoundError as error:
            if "bucket" in str(error).lower() and not is_local(fs):
                raise FsdistError(f"{location}: no such bucket.") from None
            return None
        except NotADirectoryError:
            raise FsdistError(f"{location} is a file, but a store is a folder.") from None
        except (ValueError, KeyError, TypeError) as error:
            raise FsdistError(f"{location}/{MARKER} cannot be read: {error}") from None
        except Exception as error:  # botocore's errors share no base with OSError
            raise FsdistError(f"{location} cannot be reached: {error}") from None
        if version != FORMAT_VERSION:
            raise FsdistError(
                f"{location} has store format {version}, and this fsdist reads format "
                f"{FORMAT_VERSION}. Upgrade fsdist."
            )
        return cls(absolute(location), kind)

    def create(self) -> None:
        if self.is_local:
            os.makedirs(self.url, mode=0o770, exist_ok=True)  # fingerprints are personal data
        if self.read_json(MARKER) is None:
            marker = {"format": FORMAT_VERSION, "kind": self.kind, "id": uuid.uuid4().hex}
            write_file(f"{self.url}/{MARKER}", json.dumps(marker).encode())

    def identity(self) -> str:
        """Name the store in a way that outlasts a move."""
        return self.read_json(MARKER)["id"]

    def require_in_reach(self) -> None:
        """Stop a worker that does not share the store's disk from calling its scans damaged."""
        if self.is_local and not os.path.exists(self.path(MARKER)):
            raise FsdistError(
                f"A worker cannot see {self.url}. Put the store on a shared file system or on S3."
            )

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

    def write(self, key: str, content: bytes | memoryview) -> None:
        write_file(f"{self.url}/{key}", content, self.scratch)

    def read_json(self, key: str) -> Any:
        """Return the document at `key`, or None if there is none."""
        try:
            return json.loads(self.read(key))
        except FileNotFoundError:
            return None
        except ValueError as error:
            raise FsdistError(f"{self.url}/{key} is damaged: {error}") from None

    def write_json(self, key: str, document: Any) -> None:
        self.write(key, json.dumps(document, indent=2).encode())

    def delete(self, keys: Iterable[str]) -> None:
        """Delete files. Another run may have done so already."""

        def delete_one(key: str) -> None:
            with suppress(FileNotFoundError):
                self.fs.rm_file(self.path(key))

        with ThreadPoolExecutor(1 if self.is_local else 16) as pool:
            list(pool.map(delete_one, keys))

    def sweep_unfinished(self, idle_seconds: float = 600) -> None:
        """Delete what killed runs left half written."""
        if self.is_local:
            for file in Path(self.scratch).glob("*"):
                with suppress(FileNotFoundError):
                    if time.time() - file.stat().st_mtime >= idle_seconds:
                        file.unlink()
