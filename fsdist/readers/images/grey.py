"""Grey levels from pixels that were saved with channels, a palette or an orientation."""

from typing import Literal, NamedTuple

import numpy as np

from fsdist.errors import ScanError
from fsdist.profile.layout import Colour

Colours = Colour | Literal["print"]
"""What to do with colour: as a scanner profile says, or as suits a print."""

_LUMINANCE = np.array([0.299, 0.587, 0.114], np.float32)  # ITU-R BT.601
# Neighbours in a colour map differ by a few levels; in a palette made for one image, by far more.
_MAX_RAMP_STEP = 24
# Shades of one tint lie on a line in RGB. These levels off it are viridis, the mildest colour map.
_MAX_OFF_A_TINT = 15
_SAMPLED_PIXELS = 4096


class GreyImage(NamedTuple):
    """`ppi` is what the header claims, across and down."""

    pixels: np.ndarray
    ppi: tuple[float, float] | None = None
    bits: int | None = None
    """How many bits of each pixel count, where the header says so."""
    negative: bool = False
    """Whether zero is white."""

    @property
    def levels(self) -> np.ndarray:
        """The pixels, with zero for black."""
        return inverted(self.pixels, self.bits) if self.negative else self.pixels


def grey_from_channels(pixels: np.ndarray, colour: Colours) -> np.ndarray:
    """Return grey that was saved as RGB exactly as it was.

    Brightness is that of the image laid on white paper. Otherwise alpha is dropped.
    """
    if pixels.ndim == 2:
        return pixels
    takes_brightness = colour in ("luminance", "print")
    if takes_brightness and pixels.shape[-1] in (2, 4) and pixels.dtype.kind == "u":
        pixels = _on_white(pixels)
    if pixels.shape[-1] < 3 or _is_grey(pixels).all():
        return pixels[..., 0]
    if not takes_brightness:
        raise ScanError(
            "the image is in colour, so its intensities are unknown. Export it as grey, or set "
            'colour = "luminance" in the scanner profile to take its brightness.'
        )
    if colour == "print":
        _refuse_false_colours(_sample(pixels))
    return _luminance(pixels)


def grey_from_palette(indices: np.ndarray, palette: np.ndarray, colour: Colours) -> np.ndarray:
    """Look `indices` up in rows of RGB or RGBA. Colours that no pixel has do not count."""
    if indices.max() >= len(palette):
        raise ScanError("it has pixels that its palette lacks. Copy it in again.")
    in_colour = ~_is_grey(palette)
    if in_colour.any() and colour == "index":
        return indices
    if in_colour.any() and colour == "print":
        if is_ramp(palette) and _is_many_hued(palette):
            return indices
        _refuse_false_colours(palette[_sample(indices)])
    if in_colour.any() and colour == "refuse" and in_colour.take(indices).any():
        raise ScanError(
            "the image has a colour palette, so its intensities are ambiguous. In the scanner "
            'profile, set colour = "index" if the palette only tints the stored values, or '
            'colour = "luminance" to take the brightness of the colours.'
        )
    shown = palette if colour in ("luminance", "print") else palette[:, :3]
    return grey_from_channels(shown[None], "luminance")[0].take(indices)


def is_ramp(palette: np.ndarray) -> bool:
    """Tell whether a palette is a colour map, whose indices are the levels that it shows."""
    steps = np.abs(np.diff(palette[:, :3].astype(int), axis=0))
    return len(palette) >= 256 and bool(steps.max() <= _MAX_RAMP_STEP)


def inverted(pixels: np.ndarray, bits: int | None = None) -> np.ndarray:
    """Reverse the grey scale: of integers within their type or `bits`, of floats within 0 to 1."""
    if pixels.dtype.kind == "f":
        return 1 - pixels
    return pixels.dtype.type(2**bits - 1) - pixels if bits and pixels.dtype.kind == "u" else ~pixels


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Apply the orientation tag of TIFF and Exif, as viewers do."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.T
    down = -1 if orientation in (3, 4, 7, 8) else 1
    across = -1 if orientation in (2, 3, 6, 7) else 1
    return pixels[::down, ::across]


def _sample(pixels: np.ndarray) -> np.ndarray:
    flat = pixels.reshape(-1, *pixels.shape[2:])
    return flat[:: max(1, len(flat) // _SAMPLED_PIXELS) | 1]


def _refuse_false_colours(colours: np.ndarray) -> None:
    """A photograph has far more colours than a colour map, and a few marks cover few pixels."""
    if colours.dtype == np.uint8 and _is_many_hued(colours):
        is_mapped = len(np.unique(colours, axis=0)) <= 256
        if is_mapped and len(np.unique(colours[~_is_grey(colours)], axis=0)) > 16:
            raise ScanError("it is in false colours, which hide its grey levels. Save it as grey.")


def _is_many_hued(colours: np.ndarray) -> bool:
    spreads = np.linalg.eigvalsh(np.cov(colours[:, :3].T, bias=True))
    return bool(spreads[:2].sum() > _MAX_OFF_A_TINT**2)


def _on_white(pixels: np.ndarray) -> np.ndarray:
    white = np.iinfo(pixels.dtype).max
    colours, alpha = pixels[..., :-1], pixels[..., -1:]
    if alpha.min() == white or not alpha.any():  # some writers leave the channel unset
        return colours
    return np.rint(white - (white - colours) * (alpha / white)).astype(pixels.dtype)


def _is_grey(rgb: np.ndarray) -> np.ndarray:
    return (rgb[..., 0] == rgb[..., 1]) & (rgb[..., 0] == rgb[..., 2])


def _luminance(rgb: np.ndarray) -> np.ndarray:
    brightness = rgb[..., :3] @ _LUMINANCE
    return (brightness if rgb.dtype.kind == "f" else np.rint(brightness)).astype(rgb.dtype)
