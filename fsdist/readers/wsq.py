"""Prints in the FBI's WSQ format, through NIST's decoder."""

import struct

import numpy as np

from fsdist.errors import ScanError
from fsdist.readers.images import GreyImage
from fsdist.readers.limits import MAX_PRINT_PIXELS, check_pixels

WSQ_START = b"\xff\xa0"
_END = b"\xff\xa1"
_FRAME = b"\xff\xa2"


def decode_wsq(content: bytes) -> GreyImage:
    try:
        # The package's Pillow plugin drops the resolution, so its extension is called directly.
        from _wsq import decompress
    except ImportError:
        raise ScanError('WSQ needs an extra: pip install "fsdist[wsq]".') from None
    # NIST's decoder takes the whole process down when it runs out of bytes.
    if not content.rstrip(b"\0").endswith(_END):
        raise ScanError("it is cut short. Copy it in again.")
    check_pixels(*_frame_shape(content), MAX_PRINT_PIXELS)
    levels, width, height, ppi = decompress(content)
    return GreyImage(np.frombuffer(levels, np.uint8).reshape(height, width), (ppi, ppi))


def _frame_shape(content: bytes) -> tuple[int, int]:
    """Step from one marked segment to the next, as far as the frame's header."""
    position = len(WSQ_START)
    while not content.startswith(_FRAME, position):
        position += 2 + struct.unpack_from(">H", content, position + 2)[0]
    return struct.unpack_from(">HH", content, position + 6)
