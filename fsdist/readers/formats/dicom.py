"""Multi-frame DICOM files. Only the pixels are read, and none of the patient's details."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import BinaryIO

import numpy as np
from pydicom import Dataset, dcmread
from pydicom.pixels import get_decoder, iter_pixels

from fsdist.errors import ScanError
from fsdist.profile.layout import Colour, FileLayout
from fsdist.readers.grey import grey_from_channels, grey_from_palette, inverted
from fsdist.readers.limits import MAX_BSCAN_PIXELS, check_pixels
from fsdist.readers.planes import IMAGE_AXES, Planes, alike


@contextmanager
def open_planes(file: BinaryIO, layout: FileLayout) -> Iterator[Planes]:
    header = dcmread(file, stop_before_pixels=True)
    count = int(header.get("NumberOfFrames") or 1)
    if count < 2:
        raise ScanError("it is not a multi-frame DICOM file. Export the volume as one file.")
    check_pixels(header.Rows, header.Columns, MAX_BSCAN_PIXELS)
    syntax = header.file_meta.TransferSyntaxUID
    if syntax.is_deflated or not get_decoder(syntax).is_available:
        raise ScanError(f"fsdist cannot decode {syntax.name}. Export it without compression.")

    def frames() -> Iterator[tuple[str, np.ndarray]]:
        file.seek(0)
        for number, frame in enumerate(iter_pixels(file), 1):
            yield f"frame {number}", _grey(frame, header, layout.colour)

    first = next(frames())
    yield Planes(
        (count, *first[1].shape),
        first[1].dtype,
        layout.axes or IMAGE_AXES,
        lambda _: alike(first, islice(frames(), 1, None)),
    )


def _grey(frame: np.ndarray, header: Dataset, colour: Colour) -> np.ndarray:
    if header.PhotometricInterpretation == "MONOCHROME1":
        return inverted(frame, header.BitsStored)
    if header.PhotometricInterpretation == "PALETTE COLOR":
        from pydicom.pixels import apply_color_lut

        levels = np.arange(2**header.BitsStored, dtype=frame.dtype)
        return grey_from_palette(frame, apply_color_lut(levels[None], header)[0], colour)
    return grey_from_channels(frame, colour)
