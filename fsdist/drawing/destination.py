"""Where a page or a picture may be written."""

from fsdist.errors import FsdistError
from fsdist.locations import Location, absolute, filesystem

MAKER = "made by fsdist"
_HEAD_BYTES = 512


def checked_destination(file: Location, suffixes: tuple[str, ...]) -> str:
    """Return the URL of `file`, which may replace what we drew before, but nothing else."""
    url = absolute(file)
    if not url.lower().endswith(suffixes):
        raise FsdistError(f"{file} must end in {suffixes[0]}.")
    fs, path = filesystem(url)
    if fs.isdir(path):
        raise FsdistError(f"{file} is a folder, but a file is needed.")
    is_taken = fs.exists(path) and fs.size(path) > 0
    if is_taken and MAKER.encode() not in fs.cat_file(path, start=0, end=_HEAD_BYTES):
        raise FsdistError(f"{file} exists and was not {MAKER}. Remove it, or name another.")
    return url
