"""Prints in the FBI's WSQ format, through NIST's decoder."""

import struct

import numpy as np

from fsdist.errors import ScanError
from fsdist.readers.files import extra
from fsdist.readers.images.grey import GreyImage
from fsdist.readers.limits import MAX_PRINT_PIXELS, check_pixels

WSQ_START = b"\xff\xa0"
_END = b"\xff\xa1"
_FRAME = b"\xff\xa2"
_BLOCK = b"\xff\xa3"


def decode_wsq(content: bytes) -> GreyImage:
    # The package's Pillow plugin drops the resolution, so its extension is called directly.
    codec = extra("_wsq", "wsq")
    # NIST's decoder takes the whole process down when it runs out of bytes. From the first block
    # on, the end's marker cannot occur by chance, so whatever follows it does not matter.
    if content.rfind(_END) < _segment(content, _BLOCK):
        raise ScanError("it is cut short. Copy it in again.")
    rows, columns = struct.unpack_from(">HH", content, _segment(content, _FRAME) + 6)
    check_pixels(rows, columns, MAX_PRINT_PIXELS)
    levels, width, height, ppi = codec.decompress(content)
    return GreyImage(np.frombuffer(levels, np.uint8).reshape(height, width), (ppi, ppi))


def _segment(content: bytes, marker: bytes) -> int:
    """Step from one marked segment to the next, as far as `marker` or the end."""
    position = len(WSQ_START)
    while position < len(content) and not content.startswith(marker, position):
        position += 2 + int.from_bytes(content[position + 2 : position + 4], "big")
    return position
