"""A range of bytes as a file of its own."""

import io
from collections.abc import Callable
from typing import Any, BinaryIO


def file_of(
    read_at: Callable[[int, int], bytes], offset: int, size: int, ahead: int = 8192
) -> BinaryIO:
    """`read_at(position, size)` returns bytes, and is asked for at least `ahead` at a time."""
    return io.BufferedReader(_Range(read_at, offset, size), ahead)


class _Range(io.RawIOBase):
    name = ""  # libraries ask a buffered file for it

    def __init__(self, read_at: Callable[[int, int], bytes], offset: int, size: int) -> None:
        self._read_at, self._offset, self._size, self._position = read_at, offset, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, position: int, whence: int = io.SEEK_SET) -> int:
        self._position = position + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        content = self._next(len(buffer))
        buffer[: len(content)] = content
        return len(content)

    def readall(self) -> bytes:
        return self._next(self._size)

    def _next(self, size: int) -> bytes:
        size = max(0, min(size, self._size - self._position))
        content = self._read_at(self._offset + self._position, size) if size else b""
        self._position += len(content)
        return content
