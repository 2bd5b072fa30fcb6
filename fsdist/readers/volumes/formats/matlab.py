"""MATLAB's .mat files. Axes are in the order that MATLAB shows.

Before version 7.3, which is HDF5, the format is that of MathWorks' "MAT-File Format", level 5.
It is parsed here because SciPy can only load an array whole.
"""

import io
import math
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from fsdist.errors import ScanError
from fsdist.profile.layout import FileLayout
from fsdist.readers.limits import MIB
from fsdist.readers.volumes.arrays import choose_array, volume_axes
from fsdist.readers.volumes.planes import ARRAY_AXES, Planes
from fsdist.readers.volumes.runs import contiguous_planes, packed_planes

_HDF5_SIGNATURE = b"\x89HDF"
_HDF5_STARTS = (0, 512)  # Octave's and MATLAB's

_HEADER_BYTES = 128
_BYTE_ORDERS = {b"IM": "<", b"MI": ">"}
_COMPRESSED = 15
_STRUCT_CLASS = 2
_NUMERIC_CLASSES = range(6, 16)
_COMPLEX_FLAG = 0x800
_DTYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8"}
_DTYPES |= {12: "i8", 13: "u8"}


class _Array(NamedTuple):
    """`offset` counts from the start of the file, or of the compressed element at `packed_at`."""

    shape: tuple[int, ...]
    dtype: np.dtype
    offset: int
    packed_at: int | None


@contextmanager
def open_planes(file: BinaryIO, layout: FileLayout) -> Iterator[Planes]:
    head = file.read(1024)
    if any(head.startswith(_HDF5_SIGNATURE, start) for start in _HDF5_STARTS):
        from fsdist.readers.volumes.formats import hdf5

        with hdf5.open_planes(file, layout) as planes:
            yield planes
        return
    order = _BYTE_ORDERS.get(head[_HEADER_BYTES - 2 : _HEADER_BYTES])
    if head.startswith((b"# Created by Octave", b"Octave-1-", b"\x1f\x8b")):
        raise ScanError("it is in Octave's own format. Save it with -v7 or -hdf5.")
    if order is None:
        raise ScanError("it is not a MATLAB file of version 5 or later. Save it again.")
    arrays = dict(_variables(file, order))
    array = arrays[choose_array({name: one.shape for name, one in arrays.items()}, layout)]
    shape = tuple(array.shape[axis] for axis in reversed(volume_axes(array.shape)))
    axes = (layout.axes or ARRAY_AXES)[::-1]

    if array.packed_at is None:
        planes = contiguous_planes(file, array.offset, shape, array.dtype, axes)
    else:
        stream = partial(_Inflating, file, array.packed_at)
        planes = packed_planes(stream, array.offset, shape, array.dtype, axes)
    yield planes._replace(order=axes[::-1])


def _variables(file: BinaryIO, order: str) -> Iterator[tuple[str, _Array]]:
    size = file.seek(0, io.SEEK_END)
    position = _HEADER_BYTES
    while position + 8 <= size:  # fewer bytes are padding
        file.seek(position)
        kind, length = struct.unpack(order + "II", file.read(8))
        start, position = position + 8, position + 8 + length
        if position > size:
            raise ScanError("it is cut short. Copy it in again.")
        if not length:
            continue
        if kind == _COMPRESSED:
            stream = _Inflating(file, start)
            stream.seek(8)
            yield from _arrays(stream, order, start)
        else:
            yield from _arrays(file, order, None)


def _arrays(
    stream: Any, order: str, packed_at: int | None, field: str | None = None
) -> Iterator[tuple[str, _Array]]:
    """Yield the numeric array that starts here, or those in a struct, named as `scan/volume`."""
    (flags,) = struct.unpack_from(order + "I", _element(stream, order))
    array_class = flags & 0xFF
    if array_class != _STRUCT_CLASS and array_class not in _NUMERIC_CLASSES:
        return
    shape = tuple(np.frombuffer(_element(stream, order), order + "u4").tolist())
    own_name = _element(stream, order).decode(errors="replace")
    name = field or own_name
    if array_class in _NUMERIC_CLASSES:
        kind, length, _ = _tag(stream, order)
        dtype = np.dtype(order + _DTYPES[kind])
        if length != math.prod(shape) * dtype.itemsize:
            raise ScanError(f"{name} has too few or too many values. Save it again.")
        dtype = np.dtype(complex) if flags & _COMPLEX_FLAG else dtype
        yield name, _Array(shape, dtype, stream.tell(), packed_at)
    elif math.prod(shape) == 1:
        (width,) = struct.unpack(order + "I", _element(stream, order))
        names = _element(stream, order)
        for start in range(0, len(names), width or 1):
            member = names[start : start + width].rstrip(b"\0").decode(errors="replace")
            _, length, _ = _tag(stream, order)
            end = stream.tell() + length
            if length:
                yield from _arrays(stream, order, packed_at, f"{name}/{member}")
            if start + width < len(names):
                stream.seek(end)


def _tag(stream: Any, order: str) -> tuple[int, int, int]:
    """Return an element's type, length and padding. Up to four bytes share the tag's own eight."""
    (word,) = struct.unpack(order + "I", stream.read(4))
    if length := word >> 16:
        return word & 0xFFFF, length, 4 - length
    (length,) = struct.unpack(order + "I", stream.read(4))
    return word, length, -length % 8


def _element(stream: Any, order: str) -> bytes:
    _, length, padding = _tag(stream, order)
    if length > MIB:
        raise ScanError("the header of an array is damaged. Copy it in again.")
    return stream.read(length + padding)[:length]


class _Inflating(io.RawIOBase):
    """The zlib stream that starts at `offset` of a file, to be read forwards."""

    def __init__(self, file: BinaryIO, offset: int) -> None:
        self._file, self._offset = file, offset
        self._zlib, self._position = zlib.decompressobj(), 0

    def readinto(self, buffer: Any) -> int:
        filled = 0
        self._file.seek(self._offset)
        while filled < len(buffer) and not self._zlib.eof:
            packed = self._zlib.unconsumed_tail or self._file.read(MIB // 4)
            piece = self._zlib.decompress(packed, min(MIB, len(buffer) - filled))
            if not packed and not piece:
                raise ScanError("it is cut short. Copy it in again.")
            buffer[filled : filled + len(piece)] = piece
            filled += len(piece)
        self._position, self._offset = self._position + filled, self._file.tell()
        return filled

    def tell(self) -> int:
        return self._position

    def seek(self, position: int, whence: int = 0) -> int:
        while self._position < position and self.read(min(MIB, position - self._position)):
            pass
        return self._position
