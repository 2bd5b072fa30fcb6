"""A store's table as a file of its own, which needs no fsdist to be read."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fsdist.analysis.export_formats import FORMATS, Format
from fsdist.errors import FsdistError
from fsdist.locations import UNFINISHED_SUFFIX, Location, absolute, filesystem, is_local
from fsdist.store.contents import Contents
from fsdist.store.folder import Store
from fsdist.store.selection import select
from fsdist.store.table import table_of


def export(store: Location, file: Location, *, where: str | None = None, maps: bool = False) -> int:
    """Write the scans that meet the SQL condition `where`, and return how many they are.

    `file` ends in .csv, .parquet, .nc or .zarr; the last two can hold the layer `maps` too.
    It may replace an earlier export, but nothing else.
    """
    url = absolute(file)
    kind = FORMATS.get(os.path.splitext(url)[1].lower())
    if kind is None:
        raise FsdistError(f"{file} must end in one of {', '.join(FORMATS)}.")
    if maps and not kind.add_maps:
        raise FsdistError("A table cannot hold the layer maps. Export them to .nc or .zarr.")
    contents = Contents(Store.open(store, "oct" if maps else None))
    if os.path.dirname(url).startswith(contents.store.url + "/"):
        raise FsdistError(f"{file} would lie among the store's own files. Name another place.")
    _require_replaceable(url, kind)
    table = select(table_of(contents), where)
    with _staged(url) as path:
        kind.write(table, path)
        if maps and kind.add_maps:
            from fsdist.store.maps import lazy_maps

            kind.add_maps(lazy_maps(contents, table.index), path)
    return len(table)


def _require_replaceable(url: str, kind: Format) -> None:
    fs, path = filesystem(url)
    if not fs.exists(path):
        return
    is_folder = fs.isdir(path)
    if is_folder == kind.is_folder:
        if not (fs.ls(path) if is_folder else fs.size(path)):
            return
        with suppress(OSError, ValueError, KeyError):
            if kind.is_export(fs, path):
                return
    raise FsdistError(f"{url} exists and is not an earlier export. Remove it, or name another.")


@contextmanager
def _staged(url: str) -> Iterator[Path]:
    """Yield a place on the disk to write to. Only what was written whole reaches `url`."""
    fs, path = filesystem(url)
    beside = os.path.dirname(path) if is_local(fs) else None
    if beside:
        os.makedirs(beside, exist_ok=True)
    with tempfile.TemporaryDirectory(UNFINISHED_SUFFIX, ".", beside) as folder:
        new = Path(folder, "new")
        yield new
        if not is_local(fs):
            _upload(new, url)
            return
        if os.path.isdir(path):
            os.rename(path, Path(folder, "old"))
        os.replace(new, path)


def _upload(new: Path, url: str) -> None:
    """File by file, since fsspec would take a * or [ in a name for a pattern."""
    fs, path = filesystem(url)
    if new.is_file():
        fs.put_file(str(new), path)
        return
    for earlier in fs.find(path):
        fs.rm_file(earlier)
    # The group's own files go last, so that half an export cannot be opened.
    for file in sorted(new.rglob("*"), key=lambda file: -len(file.parts)):
        if file.is_file():
            fs.put_file(str(file), f"{path}/{file.relative_to(new).as_posix()}")
