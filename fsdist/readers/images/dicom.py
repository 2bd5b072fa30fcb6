"""The frames of one DICOM file as grey images. None of the patient's details leave it."""

import io
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, BinaryIO

import numpy as np

from fsdist.errors import ScanError
from fsdist.readers.files import extra
from fsdist.readers.images.grey import Colours, grey_from_channels, grey_from_palette, inverted
from fsdist.readers.limits import MAX_BSCAN_PIXELS, check_pixels

_ITEM_HEADER_BYTES = 8
_CUT_SHORT = "it is cut short. Copy it in again."

# pydicom's own plugins for these need further packages, and imagecodecs is there anyway.
_CODECS = {
    "1.2.840.10008.1.2.4.51": "jpeg8_decode",
    "1.2.840.10008.1.2.4.57": "jpeg8_decode",
    "1.2.840.10008.1.2.4.70": "jpeg8_decode",
    "1.2.840.10008.1.2.4.80": "jpegls_decode",
    "1.2.840.10008.1.2.4.81": "jpegls_decode",
}


def count_frames(file: BinaryIO) -> int:
    """Return how many images a file holds: none, if it is a report or a DICOMDIR."""
    header = extra("pydicom", "dicom").dcmread(file, stop_before_pixels=True)
    if "Rows" in header:
        return int(header.get("NumberOfFrames") or 1)
    kind = header.get("SOPClassUID") or header.file_meta.get("MediaStorageSOPClassUID")
    if not kind or "Image" in kind.name:
        raise ScanError(_CUT_SHORT)
    return 0


class Frames:
    """A file's header, and where its frames lie. It holds no file open."""

    def __init__(self, file: BinaryIO) -> None:
        pydicom = extra("pydicom", "dicom")
        self.header = header = pydicom.dcmread(file, stop_before_pixels=True, force=True)
        self._syntax = header.file_meta.get("TransferSyntaxUID")
        if self._syntax is None:
            raise ScanError("it is not DICOM, or lacks DICOM's file header. Export it again.")
        self._decoder = _decoder(self._syntax)
        # A deflated file is inflated whole, and pydicom keeps it, with its place, in `buffer`.
        self._inflated = header.buffer if self._syntax.is_deflated else None
        header.buffer = None  # a series' headers must not hold on to their files' bytes
        file = self._inflated or file
        encoding = self._syntax.is_implicit_VR, self._syntax.is_little_endian
        elements = pydicom.filereader.data_element_generator(file, *encoding, defer_size=0)
        element = next(elements, None)
        if element is None or "Rows" not in header:
            raise ScanError("it holds no image, or is cut short. Copy it in again.")
        check_pixels(header.Rows, header.Columns, MAX_BSCAN_PIXELS)
        keyword = pydicom.datadict.keyword_for_tag(element.tag)
        self._options = pydicom.pixels.as_pixel_options(
            header, pixel_keyword=keyword, pixel_vr=element.VR, view_only=True
        )
        self.count = int(self._options["number_of_frames"])
        self._start = element.value_tell
        self.seeks = not self._inflated
        if self._syntax.is_encapsulated:
            held = self._index_fragments(file)
        else:
            held = self._count_native(element.length, file.seek(0, io.SEEK_END))
        if held != self.count:
            raise ScanError(f"it holds {held} frames, but declares {self.count}. Export it again.")

    def _count_native(self, length: int, size: int) -> int:
        from pydicom.pixels.utils import get_expected_length

        if self._start + length > size:
            raise ScanError(_CUT_SHORT)
        expected = get_expected_length(self.header)
        return self.count if 0 <= length - expected <= 1 else length * self.count // expected

    def _index_fragments(self, file: BinaryIO) -> int:
        """Without a table of offsets, pydicom would search from the start for every frame."""
        from pydicom import encaps

        file.seek(self._start)
        encaps.parse_basic_offsets(file)
        count, starts = encaps.parse_fragments(file)
        if count != self.count:  # frames in several fragments, or frames that are not declared
            file.seek(self._start)
            frames = encaps.generate_frames(file, number_of_frames=self.count)
            return count if count < self.count else sum(1 for _ in frames)
        file.seek(starts[-1] + _ITEM_HEADER_BYTES // 2)
        last = int.from_bytes(file.read(4), "little")
        lengths = [*(np.diff(starts) - _ITEM_HEADER_BYTES).tolist(), last]
        self._options["extended_offsets"] = [start - starts[0] for start in starts], lengths
        return count

    def read(self, file: BinaryIO, indices: Sequence[int], colour: Colours) -> Iterator[np.ndarray]:
        source = self._inflated or file
        source.seek(self._start)
        for frame, _ in self._decoder.iter_array(source, indices=indices, **self._options):
            yield _grey(frame, self.header, colour)
            source.seek(self._start)


def _grey(frame: np.ndarray, header: Any, colour: Colours) -> np.ndarray:
    if header.PhotometricInterpretation == "MONOCHROME1":
        return inverted(frame, header.get("BitsStored"))
    if header.PhotometricInterpretation == "PALETTE COLOR":
        from pydicom.pixels import apply_color_lut

        levels = np.arange(2**header.BitsStored, dtype=frame.dtype)
        return grey_from_palette(frame, apply_color_lut(levels[None], header)[0], colour)
    return grey_from_channels(frame, colour)


@cache
def _decoder(syntax: Any) -> Any:
    """Return a decoder of our own, so that the user's pydicom stays as it is."""
    from pydicom.pixels import get_decoder
    from pydicom.pixels.decoders.base import Decoder

    if syntax in _CODECS:
        decoder = Decoder(syntax)
        decoder.add_plugin("imagecodecs", (__name__, decode_frame.__name__))
        return decoder
    if not get_decoder(syntax).is_available:
        raise NotImplementedError(syntax.name)
    return get_decoder(syntax)


def is_available(syntax: str) -> bool:
    """With `decode_frame`, this is what pydicom asks of a plugin."""
    return syntax in _CODECS


def decode_frame(content: bytes, runner: Any) -> bytes:
    import imagecodecs

    pixels = getattr(imagecodecs, _CODECS[runner.transfer_syntax])(content)
    if pixels.ndim == 3:
        runner.set_option("planar_configuration", 0)
        if _CODECS[runner.transfer_syntax] == "jpeg8_decode":
            runner.set_option("photometric_interpretation", "RGB")
    return pixels.astype(f"u{runner.bits_allocated // 8}", copy=False).tobytes()
